#pragma once

#include <cstdint>

#include "config/router.h"
#include "routing/call.h"
#include "routing/expiring_map.h"

namespace servecast::routing {

/// Binds a session to the target of its first request, until it has been idle for a time. A request
/// without a session counts by the prefix id of its hints.
class Affinity {
 public:
  explicit Affinity(const config::SessionAffinity& keys) : keys_(keys) {}

  bool is_hard() const { return keys_.mode == config::AffinityMode::kHard; }
  /// `kNoTarget` if it is not bound.
  TargetId target_of(const Call& call, Time now);
  /// It would need a binding, and there are as many as there may be.
  bool lacks_room(const Call& call);
  void on_placed(const Call& call, TargetId target, Time now);
  void on_end(const Booking& booking, Fate fate, Time now);
  void unbind(TargetId target);

 private:
  struct Binding {
    TargetId target = kNoTarget;
    std::int32_t requests = 0;  // in flight
  };

  std::uint64_t key_of(const Call& call) const;

  const config::SessionAffinity& keys_;
  ExpiringMap<Binding> bindings_;
};

/// Turns the hinted total of a prefix's requests into how many are still to come.
class ReuseBudgets {
 public:
  void count(workload::Hints& hints, Time now);

 private:
  struct Count {
    std::int32_t total = 0;
    std::int32_t seen = 0;
  };
  ExpiringMap<Count> counts_;
};

}  // namespace servecast::routing
