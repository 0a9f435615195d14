// What a rank tells those who add and remove workers.

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "engine/scheduler.h"
#include "kv/tiers/port.h"

namespace servecast::engine {

using workload::RequestId;

Backlog Scheduler::backlog() const {
  Backlog backlog;
  const auto add = [&](const auto& queue) {
    for (const Sequence* sequence : queue) {
      const bool decodes = sequence->was_preempted || settings_.role == Role::kDecode;
      (decodes ? backlog.decode_tokens : backlog.prefill_tokens) += sequence->length();
    }
  };
  add(waiting_);
  add(parked_);
  add(arrived_);
  add(expected_);
  return backlog;
}

std::vector<Casualty> Scheduler::halt(std::span<const Pass* const> in_flight) {
  if (tiers_) tiers_->disconnect();
  std::set<RequestId> steady;
  while (!steady_.empty()) steady.insert(steady_.remove_next().id);
  std::map<RequestId, Tokens> generated;
  sequences_.for_each([&](const Sequence& sequence) {
    generated[sequence.id] = sequence.generated;
    tree_.release(sequence.tokens.edge);
  });
  // The counts run ahead of the GPU, so the passes are undone, last first.
  for (const Pass* pass : in_flight | std::views::reverse) {
    for (const RequestId id : pass->joined) steady.erase(id);
    for (const Pass::Emission& emission : pass->emitted)
      generated.at(emission.id) -= emission.count;
    if (pass->steady > 0)
      for (const RequestId id : steady) --generated.at(id);
    steady.insert(pass->left.begin(), pass->left.end());
  }
  std::vector<Casualty> casualties;
  casualties.reserve(generated.size());
  for (const auto& [id, tokens] : generated) casualties.push_back({id, tokens});
  return casualties;
}

}  // namespace servecast::engine
