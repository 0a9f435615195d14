#pragma once

#include <cstdint>
#include <vector>

#include "base/time.h"
#include "workload/request.h"

namespace servecast::cluster {

/// KV transfers between two pools. Each rank has one link. If links are shared, a transfer moves at
/// its equal share of the busier of its two; otherwise every transfer has the full speed.
class Links {
 public:
  struct Transfer {
    workload::RequestId id = 0;
    std::uint32_t source = 0;  ///< ranks, by their index in their pools
    std::uint32_t destination = 0;
    Duration at_full_speed{};
  };

  explicit Links(bool shared) : shared_(shared) {}

  void start(const Transfer& transfer, Time now);
  Time next_end() const { return next_end_; }
  /// Removes the transfers that end at `next_end()` and returns their ids, ascending.
  const std::vector<workload::RequestId>& finish();
  /// Removes the transfers of a request, and returns how many there were.
  std::size_t drop(workload::RequestId id, Time now);

 private:
  struct Moving : Transfer {
    Time end;
    std::int32_t sharers = 1;
  };
  void reshare(Time now);

  std::vector<Moving> moving_;
  std::vector<std::int32_t> sending_;
  std::vector<std::int32_t> receiving_;
  bool shared_;
  Time next_end_ = kNever;
  std::vector<workload::RequestId> finished_;
};

}  // namespace servecast::cluster
