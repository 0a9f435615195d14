#include "cluster/intake.h"

#include <algorithm>

namespace servecast::cluster {
namespace {

std::vector<StageSettings> stages_of(const HostSettings& host) {
  std::vector<StageSettings> row = host.frontend;
  if (host.tokenizers) row.insert(row.begin(), *host.tokenizers);
  return row;
}

}  // namespace

Intake::Intake(const PoolSettings& settings, Observer& observer)
    : lanes_(stages_of(settings.host), settings.workers),
      tokenizes_(settings.host.tokenizers.has_value()),
      observer_(observer) {}

void Intake::submit(const Placed& placed, Time now) {
  inside_.emplace(placed.request.id, placed);
  lanes_.enter(placed.target.worker, 0, {placed.request.id, placed.request.prompt_tokens}, now);
}

bool Intake::cancel(workload::RequestId id) {
  const auto placed = inside_.find(id);
  if (placed == inside_.end()) return false;
  placed->second.canceled = true;
  return true;
}

bool Intake::has_any(std::uint32_t worker) const {
  return std::ranges::any_of(
      inside_, [&](const auto& entry) { return entry.second.target.worker == worker; });
}

std::vector<workload::RequestId> Intake::clear(std::uint32_t worker) {
  lanes_.clear(worker);
  std::vector<workload::RequestId> dropped;
  for (const auto& [id, placed] : inside_)
    if (placed.target.worker == worker) dropped.push_back(id);
  for (const workload::RequestId id : dropped) inside_.erase(id);
  return dropped;
}

std::optional<Intake::Placed> Intake::advance(Time now) {
  while (const std::optional<Lanes::Passage> passage = lanes_.advance(now)) {
    const workload::RequestId id = passage->job.id;
    if (tokenizes_ && passage->stage == 0) {
      observer_.on_checkpoint(id, Checkpoint::kTokenized, now);
    } else if (passage->is_last) {
      observer_.on_checkpoint(id, Checkpoint::kFrontendReady, now);
    }
    if (passage->is_last) return inside_.extract(id).mapped();
  }
  return std::nullopt;
}

}  // namespace servecast::cluster
