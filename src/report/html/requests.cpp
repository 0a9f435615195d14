#include "report/html/requests.h"

#include <utility>

#include "report/rows/names.h"
#include "workload/agents/agent_log.h"

namespace servecast::report::html {
namespace {

std::vector<Request> listed(const RunRecord& record) {
  const double start_ms = to_ms(record.start());
  const auto ms = [&](Time time) { return time == kNever ? kNeverMs : start_ms + to_ms(time); };
  std::vector<Request> requests;
  requests.reserve(record.requests.size());
  for (const RequestRecord& from : record.requests) {
    const auto index = static_cast<workload::RequestId>(requests.size());
    const TierReuse tiers = record.tiers_of(index);
    Request& request = requests.emplace_back(
        Request{.arrival_ms = ms(from.arrival),
                .admitted_ms = ms(from.first_admission),
                .first_token_ms = ms(from.first_token),
                .last_token_ms = ms(from.last_token),
                .end_ms = ms(from.end),
                .id = record.first_id() + index,
                .conversation = from.session,
                .worker = static_cast<std::int32_t>(from.worker),
                .input = from.prompt_tokens,
                .output = from.output_tokens,
                .reused = from.first_reuse,
                .from_host = tiers.from_host,
                .from_storage = tiers.from_storage,
                .status = from.end == kNever ? "unfinished" : name_of(from.status)});
    if (!record.route_of(engine::Role::kAggregated, index).placed) request.worker = kNone;
    if (record.handoffs.empty()) continue;
    const HandoffRecord& handoff = record.handoffs[index];
    request.held_ms = ms(handoff.source_held);
    request.decode_admitted_ms = ms(handoff.decode_admission);
    if (handoff.prefill_placed) request.prefill_worker = handoff.prefill_worker;
    if (!handoff.decode_placed) request.worker = kNone;
  }
  for (const Setback& setback : record.setbacks)
    if (setback.kind == Setback::Kind::kPreemption) ++requests[setback.request].preemptions;
  return requests;
}

Names names_of(const Prediction& prediction, std::uint32_t id) {
  const RunRecord& record = prediction.record;
  const RequestRecord& request = id < record.first_id() ? record.warmup->requests[id]
                                                        : record.requests[id - record.first_id()];
  workload::Identity identity = prediction.identity(request.session, request.turn);
  const workload::AgentLog* log = record.agents.get();
  return {.request = std::move(identity.request_id),
          .conversation = std::move(identity.session),
          .play = log ? log->play_id(log->run_of(request.session, request.turn)) : "",
          .policy_class = std::move(identity.policy_class),
          .metadata = std::move(identity.metadata)};
}

}  // namespace

Requests requests_of(const Prediction& prediction) {
  const RunRecord& record = prediction.record;
  Requests requests{.measured = listed(record),
                    .barrier_ms = to_ms(record.start()),
                    .end_ms = to_ms(record.start()) + to_ms(record.end),
                    .names = [&prediction](std::uint32_t id) { return names_of(prediction, id); }};
  if (record.warmup) requests.warmup = listed(*record.warmup);
  if (record.agents) {
    const std::optional<workload::ProfileLog>& profile = record.agents->profile;
    if (profile && profile->closed) requests.cutoff_ms = to_ms(profile->cutoff);
  }
  return requests;
}

}  // namespace servecast::report::html
