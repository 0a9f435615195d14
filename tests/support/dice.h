#pragma once

#include <cstdint>
#include <initializer_list>

#include "base/random.h"

namespace servecast::testing {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : stream_(seed, "scenario") {}

  int between(int low, int high) { return low + static_cast<int>(stream_.below(high - low + 1)); }
  bool chance(double probability) { return stream_.uniform() < probability; }
  template <typename T>
  T one_of(std::initializer_list<T> options) {
    return options.begin()[stream_.below(options.size())];
  }

 private:
  RandomStream stream_;
};

}  // namespace servecast::testing
