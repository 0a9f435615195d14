#include "report/rows/row_writer.h"

#include <algorithm>
#include <array>

#include "report/latencies.h"
#include "report/rows/names.h"

namespace servecast::report {
namespace {

constexpr std::array<std::string_view, 9> kReasonNames = {"null",
                                                          R"("over_context_length")",
                                                          R"("over_kv_capacity")",
                                                          R"("over_token_budget")",
                                                          R"("worker_lost")",
                                                          R"("router_queue_full")",
                                                          R"("router_deadline")",
                                                          R"("router_overloaded")",
                                                          R"("router_session_limit")"};

std::optional<std::int64_t> only_if(bool known, std::int64_t value) {
  return known ? std::optional(value) : std::nullopt;
}

/// As in AISimulate, an agent's request has a turn, 0, only if its row named no session.
bool has_turn(const workload::AgentLog* log, const RequestRecord& request) {
  if (log == nullptr) return true;
  const workload::AgentGraph& graph = log->graph();
  const std::uint32_t conversation = graph.nodes[log->node_of(request.turn)].conversation;
  return graph.conversations[conversation].session == workload::AgentGraph::kNone;
}

}  // namespace

RowWriter::RowWriter(const Prediction& prediction, const RunRecord& record, JsonStream& json)
    : prediction_(prediction),
      record_(record),
      json_(json),
      first_role_(prediction.setup.roles.front()),
      last_role_(prediction.setup.roles.back()),
      disaggregated_(!record.handoffs.empty()),
      preemption_ordinals_(number_preemptions(record.setbacks)) {}

void RowWriter::write(workload::RequestId id) {
  const RequestRecord& request = record_.requests[id];
  const std::span<const Setback> setbacks =
      std::ranges::equal_range(record_.setbacks, id, {}, &Setback::request);
  const HandoffRecord handoff = disaggregated_ ? record_.handoffs[id] : HandoffRecord{};
  stages_ = record_.stages.empty() ? StageRecord{} : record_.stages[id];
  route_ = record_.route_of(last_role_.kind, id);
  prefill_route_ = record_.route_of(Role::Kind::kPrefill, id);
  identity_ = prediction_.identity(request.session, request.turn);
  list_admissions(request, handoff, setbacks, record_.tiers_of(id).from_host);

  json_.open('{');
  json_.key("admission_count").integer(std::ssize(admissions_));
  write_admissions();
  if (record_.agents) write_agent(*record_.agents, request);
  const workload::AgentLog* log = record_.agents.get();
  const std::string_view phase =
      name_of(log ? log->phase_of(request.turn) : workload::Phase::kProfile);
  if (names_phases_ || (log != nullptr && log->warmup)) json_.key("agentic_phase").text(phase);
  json_.key("arrival_time_ms").ms(request.arrival);
  write_causes(id);
  write_decode_side(request, handoff);
  write_progress(request, id);
  if (names_phases_) json_.key("phase").text(phase);
  write_if_given("play_id", play_id_);
  write_if_given("policy_class", identity_.policy_class);
  write_prefill_side(request, handoff, id);
  write_preemptions(setbacks);
  write_outcome(request, setbacks);
  write_routes(request, handoff);
  write_ending(request, handoff, id);
  json_.close('}');
}

void RowWriter::write_if_passed(std::string_view key, Time time) {
  if (time != kNever) json_.key(key).ms(time);
}

void RowWriter::write_if_given(std::string_view key, std::string_view text) {
  if (!text.empty()) json_.key(key).text(text);
}

void RowWriter::write_agent(const workload::AgentLog& log, const RequestRecord& request) {
  const workload::AgentIdentity names =
      log.agent_identity(log.run_of(request.session, request.turn), request.turn);
  play_id_ = names.play_id;
  json_.key("agentic");
  write_agent_identity(json_, names);
}

void RowWriter::write_decode_side(const RequestRecord& request, const HandoffRecord& handoff) {
  json_.key("decode_admit_ms").ms(handoff.decode_admission);
  json_.key("decode_reused_input_tokens")
      .integer(only_if(handoff.decode_admission != kNever, handoff.decode_reuse));
  json_.key("decode_route_overlap_tokens").integer(only_if(handoff.decode_placed, 0));
  const std::int64_t scheduler = scheduler_id(last_role_, request.worker, request.dp_rank);
  json_.key("decode_worker_idx")
      .integer(only_if(disaggregated_ ? handoff.decode_placed : route_.placed, scheduler));
  json_.key("destination_activated_ms").ms(handoff.destination_activated);
  json_.key("destination_reserved_ms").ms(handoff.destination_reserved);
  json_.key("dispatched_at_ms").ms(record_.agents ? request.arrival : kNever);
}

void RowWriter::write_progress(const RequestRecord& request, workload::RequestId id) {
  json_.key("e2e_latency_ms").ms(request.arrival, request.last_token);
  write_if_passed("encoder_ready_ms", stages_.encoder_ready);
  if (first_role_.has_host_tier && request.first_admission != kNever) {
    const Tokens from_host = record_.tiers_of(id).from_host;
    json_.key("first_admission_g1_reused_input_tokens").integer(request.first_reuse - from_host);
    json_.key("first_admission_host_reused_input_tokens").integer(from_host);
  }
  json_.key("first_admission_reused_input_tokens").integer(request.first_reuse);
  json_.key("first_admit_ms").ms(request.first_admission);
  json_.key("first_token_ms").ms(request.first_token);
  write_if_passed("frontend_ready_ms", stages_.frontend_ready);
  json_.key("input_length").integer(request.prompt_tokens);
  json_.key("itl_ms").real(request.output_tokens > 1 ? std::optional(tpot_ms(request))
                                                     : std::nullopt);
  json_.key("last_token_ms").ms(request.last_token);
  if (!identity_.metadata.empty()) json_.key("metadata").raw(identity_.metadata);
  json_.key("output_length").integer(request.output_tokens);
}

void RowWriter::write_prefill_side(const RequestRecord& request, const HandoffRecord& handoff,
                                   workload::RequestId id) {
  const std::int64_t scheduler =
      scheduler_id(first_role_, handoff.prefill_worker, handoff.prefill_dp_rank);
  json_.key("prefill_admit_ms").ms(disaggregated_ ? request.first_admission : kNever);
  if (stages_.scheduler_received != kNever)
    write_if_passed("prefill_complete_ms", record_.prefill_complete(id));
  json_.key("prefill_route_overlap_tokens")
      .integer(only_if(handoff.prefill_placed, overlap_tokens(first_role_, prefill_route_)));
  json_.key("prefill_worker_idx").integer(only_if(handoff.prefill_placed, scheduler));
}

void RowWriter::write_outcome(const RequestRecord& request, std::span<const Setback> setbacks) {
  if (identity_.priority != 0) json_.key("priority").integer(identity_.priority);
  json_.key("readmission_count")
      .integer(std::ranges::count_if(admissions_, &Admission::pool_ordinal));
  json_.key("rejection_reason").raw(kReasonNames.at(static_cast<std::size_t>(request.reason)));
  write_if_given("request_id", identity_.request_id);
  json_.key("requested_output_length").integer(request.requested_output);
  if (prediction_.setup.has_faults) write_retries(setbacks);
  json_.key("reused_input_tokens").integer(request.most_reuse);
}

void RowWriter::write_ending(const RequestRecord& request, const HandoffRecord& handoff,
                             workload::RequestId id) {
  write_if_passed("scheduler_received_ms", stages_.scheduler_received);
  if (stages_.scheduler_received != kNever) write_if_passed("selected_ms", request.first_admission);
  json_.key("session_id").text(identity_.session);
  json_.key("source_held_ms").ms(handoff.source_held);
  json_.key("source_released_ms").ms(handoff.source_released);
  if (identity_.strict_priority != 0)
    json_.key("strict_priority").integer(identity_.strict_priority);
  json_.key("terminal_status").text(name_of(request.status));
  json_.key("terminal_time_ms").ms(request.end);
  write_if_passed("tokenized_ms", stages_.tokenized);
  json_.key("ttft_ms").ms(request.arrival, request.first_token);
  json_.key("ttst_ms").ms(request.first_token, request.second_token);
  json_.key("turn_index").integer(only_if(has_turn(record_.agents.get(), request), identity_.turn));
  json_.key("uuid").text(uuid_of(record_.first_id() + id));
}

}  // namespace servecast::report
