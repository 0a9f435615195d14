#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "cluster/deployment.h"
#include "cluster/lanes.h"
#include "cluster/observer.h"

namespace servecast::cluster {

/// The tokenizers and front-end stages ahead of each worker of a pool.
class Intake {
 public:
  struct Placed {
    routing::Target target;
    workload::Request request;
    bool canceled = false;
  };

  Intake(const PoolSettings& settings, Observer& observer);

  void submit(const Placed& placed, Time now);
  /// Marks a request, which still passes its stages. False if it is not inside.
  bool cancel(workload::RequestId id);
  Time next_event() const { return lanes_.next_event(); }
  /// The next request that is ready for its scheduler at `now`, if any is.
  std::optional<Placed> advance(Time now);

  void grow(std::size_t workers) { lanes_.grow(workers); }
  bool has_any(std::uint32_t worker) const;
  /// Drops the requests ahead of a worker, and returns them.
  std::vector<workload::RequestId> clear(std::uint32_t worker);

 private:
  Lanes lanes_;
  bool tokenizes_;
  Observer& observer_;
  std::unordered_map<workload::RequestId, Placed> inside_;
};

}  // namespace servecast::cluster
