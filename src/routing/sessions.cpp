#include "routing/sessions.h"

#include <algorithm>
#include <chrono>

#include "base/random.h"

namespace servecast::routing {

TargetId Affinity::target_of(const Call& call, Time now) {
  const std::uint64_t key = key_of(call);
  if (key == 0) return kNoTarget;
  bindings_.expire(now, from_ms(keys_.ttl_seconds.value_or(0) * 1000), SIZE_MAX,
                   [](const Binding& binding) { return binding.requests == 0; });
  const Binding* binding = bindings_.find(key);
  return binding ? binding->target : kNoTarget;
}

bool Affinity::lacks_room(const Call& call) {
  const std::uint64_t key = key_of(call);
  return key != 0 && bindings_.size() >= static_cast<std::size_t>(keys_.max_sessions) &&
         bindings_.find(key) == nullptr;
}

void Affinity::on_placed(const Call& call, TargetId target, Time now) {
  const std::uint64_t key = key_of(call);
  if (key == 0) return;
  Binding& binding = bindings_.use(key, now);
  binding.target = target;
  ++binding.requests;
}

void Affinity::on_end(const Booking& booking, Fate fate, Time now) {
  const std::uint64_t key = key_of(booking.call);
  if (key == 0) return;
  Binding& binding = bindings_.use(key, now);
  --binding.requests;
  if (fate == Fate::kFailed && binding.target == booking.target) binding.target = kNoTarget;
}

void Affinity::unbind(TargetId target) {
  bindings_.for_each([&](Binding& binding) {
    if (binding.target == target) binding.target = kNoTarget;
  });
}

// Scrambled differently, so that keys of the three kinds do not meet.
std::uint64_t Affinity::key_of(const Call& call) const {
  if (!keys_.ttl_seconds) return 0;
  if (call.sibling_group != 0 && keys_.scope == config::AffinityScope::kSiblingGroup)
    return mix(call.sibling_group);
  return call.session != 0 ? call.session : mix(mix(call.hints.prefix));
}

void ReuseBudgets::count(workload::Hints& hints, Time now) {
  if (hints.total_requests == 0 || hints.reuse_budget >= 0) return;
  if (hints.prefix == 0) {
    hints.reuse_budget = hints.total_requests - 1;
    return;
  }
  counts_.expire(now, std::chrono::hours(1), kMostRemembered);
  Count& count = counts_.use(hints.prefix, now);
  count.total = std::max(count.total, hints.total_requests);
  hints.reuse_budget = std::max(0, count.total - ++count.seen);
  if (hints.reuse_budget == 0) counts_.erase(hints.prefix);
}

}  // namespace servecast::routing
