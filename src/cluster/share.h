#pragma once

#include <cstdint>

#include "workload/request.h"

namespace servecast::cluster {

/// The part of a deployment that one cluster runs: all of it, or one of several workers that take
/// the requests in turn.
struct Share {
  std::uint32_t index = 0;
  std::uint32_t count = 1;

  /// How many of its requests arrive before this one.
  std::uint32_t place_of(workload::RequestId id) const { return count == 1 ? id : id / count; }
  workload::RequestId id_at(std::uint32_t place) const { return place * count + index; }
};

}  // namespace servecast::cluster
