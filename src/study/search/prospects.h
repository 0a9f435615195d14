#pragma once

#include <vector>

#include "study/search/methods.h"

/// What estimates and short runs promise, for a search of the best score.
namespace servecast::study::search {

/// A fleet at a load.
struct Prospect {
  Point point;
  Worth expected;
  double most_worth = kInfinity;
  double candidates = 0;
  bool is_tried = false;
};

std::vector<Prospect> list_prospects(const Guide& guide);

/// Its worth, less the more it misses a limit by.
Worth worth_of(const Trial& trial);

/// By how much what was found has exceeded what was expected, at best.
class Bias {
 public:
  /// The highest estimates are those that err the most, so a hopeful bias takes more than the
  /// first few of them to fall below 1.
  explicit Bias(bool is_hopeful) : ratios_(is_hopeful ? 1 : 0, Worth{1, 1}) {}

  void learn(Worth expected, Worth found);
  Worth applied(Worth worth) const {
    return {worth.first * factor_.first, worth.second * factor_.second};
  }

 private:
  std::vector<Worth> ratios_;
  Worth factor_{1, 1};
};

}  // namespace servecast::study::search
