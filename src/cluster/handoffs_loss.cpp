// What becomes of hand-offs when a worker at one of their ends is lost.

#include <algorithm>
#include <utility>

#include "cluster/handoffs.h"

namespace servecast::cluster {

using workload::RequestId;

std::vector<RequestId> Handoffs::lose(const Pool& pool, std::uint32_t replica) {
  std::vector<RequestId> touched;
  for (auto& [id, handoff] : handoffs_) {
    const bool is_reserved = handoff.reservation.sequence != nullptr;
    if (&pool == &decode_) {
      if (pool.replica_of(handoff.destination) != replica) continue;
      if (std::exchange(handoff.is_expected, false) || is_reserved) touched.push_back(id);
      handoff.reservation.sequence = nullptr;
    } else if (pool.replica_of(handoff.source) == replica) {
      const bool was_held = std::exchange(handoff.held, nullptr) != nullptr;
      const bool has_arrived =
          was_held && is_reserved && handoff.transfers == 0 && !handoff.is_over;
      if (std::exchange(handoff.is_prefilling, false) || (was_held && !has_arrived))
        touched.push_back(id);
    }
  }
  std::ranges::sort(touched);

  const auto is_void = [&](const Step& step) {
    return std::ranges::binary_search(touched, step.id);
  };
  std::erase_if(steps_, is_void);
  for (Postponed* postponed : {&prefill_postponed_, &decode_postponed_})
    for (std::vector<Step>& steps : *postponed) std::erase_if(steps, is_void);

  std::vector<RequestId> interrupted;
  for (const RequestId id : touched) {
    Handoff& handoff = handoffs_.at(id);
    for (std::size_t parts = links_.drop(id, instant_.now); parts > 0; --parts)
      observer_.on_sent(id, instant_.now);
    prefill_.withdraw(id);
    decode_.withdraw(id);
    if (!std::exchange(handoff.is_over, true)) interrupted.push_back(id);
    unwind(handoff);
  }
  return interrupted;
}

// It has something on one side at most.
void Handoffs::unwind(Handoff& handoff) {
  if (handoff.is_prefilling) {
    prefill_.cancel(handoff.source, handoff.request.id);
  } else if (handoff.is_expected) {
    steps_.push_back({Action::kForget, handoff.request.id});
  } else {
    give_up(handoff, workload::Status::kFailed, workload::Reason::kWorkerLost);
  }
}

}  // namespace servecast::cluster
