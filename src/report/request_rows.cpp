#include "report/request_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "report/latencies.h"

namespace servecast::report {
namespace {

constexpr std::array<std::string_view, 4> kStatusNames = {R"("completed")", R"("rejected")",
                                                          R"("canceled")", R"("failed")"};
constexpr std::array<std::string_view, 4> kReasonNames = {
    "null", R"("over_context_length")", R"("over_kv_capacity")", R"("over_token_budget")"};

std::optional<std::int64_t> only_if(bool known, std::int64_t value) {
  return known ? std::optional(value) : std::nullopt;
}

std::int64_t scheduler_id(const Role& role, std::int64_t worker, int dp_rank) {
  return worker * role.ranks_per_worker + dp_rank;
}

/// Pre-emptions are numbered in the order that they happened.
std::vector<std::int64_t> number_preemptions(const std::vector<Setback>& setbacks) {
  std::vector<std::pair<Time, std::size_t>> by_time;
  for (std::size_t i = 0; i < setbacks.size(); ++i) {
    if (setbacks[i].kind == Setback::Kind::kPreemption) by_time.emplace_back(setbacks[i].at, i);
  }
  std::ranges::sort(by_time);
  std::vector<std::int64_t> ordinals(setbacks.size());
  std::int64_t next = 0;
  for (const auto& [at, index] : by_time) ordinals[index] = next++;
  return ordinals;
}

/// Writes rows in order of request id. Every object's keys are in sorted order.
class RowWriter {
 public:
  RowWriter(const Prediction& prediction, JsonStream& json)
      : prediction_(prediction),
        json_(json),
        first_role_(prediction.setup.roles.front()),
        last_role_(prediction.setup.roles.back()),
        disaggregated_(!prediction.record.handoffs.empty()),
        preemption_ordinals_(number_preemptions(prediction.record.setbacks)) {}

  void write(workload::RequestId id) {
    const RequestRecord& request = prediction_.record.requests[id];
    const std::span<const Setback> setbacks =
        std::ranges::equal_range(prediction_.record.setbacks, id, {}, &Setback::request);
    const HandoffRecord handoff =
        disaggregated_ ? prediction_.record.handoffs[id] : HandoffRecord{};
    stages_ = prediction_.record.stages.empty() ? StageRecord{} : prediction_.record.stages[id];
    list_admissions(request, handoff, setbacks);

    json_.open('{');
    json_.key("admission_count").integer(std::ssize(admissions_));
    write_admissions();
    json_.key("arrival_time_ms").ms(request.arrival);
    write_decode_side(request, handoff);
    write_progress(request);
    write_prefill_side(request, handoff, id);
    write_preemptions(setbacks);
    write_outcome(request);
    write_routes(request, handoff);
    write_ending(request, handoff, id);
    json_.close('}');
  }

 private:
  struct Admission {
    Role::Kind pool;
    int pool_ordinal;
    Time at;
    Tokens reused;
  };

  void list_admissions(const RequestRecord& request, const HandoffRecord& handoff,
                       std::span<const Setback> setbacks) {
    admissions_.clear();
    const auto add_pool = [&](Role::Kind pool, Time first_admission, Tokens reused) {
      if (first_admission == kNever) return;
      int ordinal = 0;
      admissions_.push_back({pool, ordinal, first_admission, reused});
      for (const Setback& setback : setbacks) {
        if (setback.kind == Setback::Kind::kReadmission && setback.role == pool)
          admissions_.push_back({pool, ++ordinal, setback.at, setback.reused});
      }
    };
    add_pool(first_role_.kind, request.first_admission, request.first_reuse);
    add_pool(Role::Kind::kDecode, handoff.decode_admission, 0);
  }

  void write_if_passed(std::string_view key, Time time) {
    if (time != kNever) json_.key(key).ms(time);
  }

  void write_pool(Role::Kind pool) {
    constexpr std::array<std::string_view, 3> kNames = {R"("agg")", R"("prefill")", R"("decode")"};
    json_.key("pool").raw(kNames.at(static_cast<std::size_t>(pool)));
  }

  void write_admissions() {
    json_.key("admission_history").open('[');
    std::int64_t ordinal = 0;
    for (const Admission& admission : admissions_) {
      json_.item().open('{');
      json_.key("admission_ordinal").integer(ordinal++);
      json_.key("at_ms").ms(admission.at);
      json_.key("is_readmission").raw(admission.pool_ordinal > 0 ? "true" : "false");
      write_pool(admission.pool);
      json_.key("pool_admission_ordinal").integer(admission.pool_ordinal);
      json_.key("reused_input_tokens").integer(admission.reused);
      json_.close('}');
    }
    json_.close(']');
  }

  void write_decode_side(const RequestRecord& request, const HandoffRecord& handoff) {
    json_.key("decode_admit_ms").ms(handoff.decode_admission);
    json_.key("decode_reused_input_tokens")
        .integer(only_if(handoff.decode_admission != kNever, handoff.decode_reuse));
    json_.key("decode_route_overlap_tokens").integer(only_if(handoff.decode_placed, 0));
    const std::int64_t scheduler = scheduler_id(last_role_, request.worker, request.dp_rank);
    json_.key("decode_worker_idx")
        .integer(only_if(!disaggregated_ || handoff.decode_placed, scheduler));
    json_.key("destination_activated_ms").ms(handoff.destination_activated);
    json_.key("destination_reserved_ms").ms(handoff.destination_reserved);
    json_.key("dispatched_at_ms").null();
  }

  void write_progress(const RequestRecord& request) {
    json_.key("e2e_latency_ms").ms(request.arrival, request.last_token);
    write_if_passed("encoder_ready_ms", stages_.encoder_ready);
    json_.key("first_admission_reused_input_tokens").integer(request.first_reuse);
    json_.key("first_admit_ms").ms(request.first_admission);
    json_.key("first_token_ms").ms(request.first_token);
    write_if_passed("frontend_ready_ms", stages_.frontend_ready);
    json_.key("input_length").integer(request.prompt_tokens);
    json_.key("itl_ms").real(request.output_tokens > 1 ? std::optional(tpot_ms(request))
                                                       : std::nullopt);
    json_.key("last_token_ms").ms(request.last_token);
    json_.key("output_length").integer(request.output_tokens);
  }

  void write_prefill_side(const RequestRecord& request, const HandoffRecord& handoff,
                          workload::RequestId id) {
    const std::int64_t scheduler =
        scheduler_id(first_role_, handoff.prefill_worker, handoff.prefill_dp_rank);
    json_.key("prefill_admit_ms").ms(disaggregated_ ? request.first_admission : kNever);
    if (stages_.scheduler_received != kNever)
      write_if_passed("prefill_complete_ms", prediction_.record.prefill_complete(id));
    json_.key("prefill_route_overlap_tokens").integer(only_if(handoff.prefill_placed, 0));
    json_.key("prefill_worker_idx").integer(only_if(handoff.prefill_placed, scheduler));
  }

  void write_preemptions(std::span<const Setback> setbacks) {
    json_.key("pressure_record_ordinals").open('[');
    for (const Setback& setback : setbacks) {
      if (setback.kind != Setback::Kind::kPreemption) continue;
      json_.item().integer(preemption_ordinals_[&setback - prediction_.record.setbacks.data()]);
    }
    json_.close(']');
    json_.key("readmission_count")
        .integer(std::ranges::count_if(admissions_, &Admission::pool_ordinal));
  }

  void write_outcome(const RequestRecord& request) {
    json_.key("rejection_reason").raw(kReasonNames.at(static_cast<std::size_t>(request.reason)));
    json_.key("requested_output_length").integer(request.requested_output);
    json_.key("reused_input_tokens").integer(request.most_reuse);
  }

  void write_route(const Role& role, std::uint32_t worker, int dp_rank) {
    json_.item().open('{');
    json_.key("best_available_overlap_blocks").null();
    json_.key("dp_rank").integer(dp_rank);
    json_.key("logical_worker_id").integer(worker);
    json_.key("outcome").raw(R"("immediate")");
    json_.key("overlap_regret_blocks").null();
    json_.key("placement_replica_id").null();
    write_pool(role.kind);
    json_.key("queue_entered_at_ms").null();
    json_.key("queue_wait_ms").real(0);
    json_.key("released_at_ms").null();
    json_.key("reported_overlap_tokens").integer(0);
    json_.key("scheduler_id").integer(scheduler_id(role, worker, dp_rank));
    json_.key("selected_overlap_blocks").null();
    json_.close('}');
  }

  void write_routes(const RequestRecord& request, const HandoffRecord& handoff) {
    const bool served = !disaggregated_ || handoff.decode_placed;
    json_.key("routing_history").open('[');
    if (served && handoff.decode_placed_first)
      write_route(last_role_, request.worker, request.dp_rank);
    if (handoff.prefill_placed)
      write_route(first_role_, handoff.prefill_worker, handoff.prefill_dp_rank);
    if (served && !handoff.decode_placed_first)
      write_route(last_role_, request.worker, request.dp_rank);
    json_.close(']');
  }

  void write_ending(const RequestRecord& request, const HandoffRecord& handoff,
                    workload::RequestId id) {
    write_if_passed("scheduler_received_ms", stages_.scheduler_received);
    if (stages_.scheduler_received != kNever)
      write_if_passed("selected_ms", request.first_admission);
    json_.key("session_id")
        .raw(json_string(prediction_.identity(request.session, request.turn).session));
    json_.key("source_held_ms").ms(handoff.source_held);
    json_.key("source_released_ms").ms(handoff.source_released);
    json_.key("terminal_status").raw(kStatusNames.at(static_cast<std::size_t>(request.status)));
    json_.key("terminal_time_ms").ms(request.end);
    write_if_passed("tokenized_ms", stages_.tokenized);
    json_.key("ttft_ms").ms(request.arrival, request.first_token);
    json_.key("ttst_ms").ms(request.first_token, request.second_token);
    json_.key("turn_index").integer(request.turn);
    json_.key("uuid").raw(fmt::format(R"("00000000-0000-4000-8000-{:012x}")", id));
  }

  const Prediction& prediction_;
  JsonStream& json_;
  const Role& first_role_;
  const Role& last_role_;
  bool disaggregated_;
  std::vector<std::int64_t> preemption_ordinals_;  // by index in the record's setbacks
  std::vector<Admission> admissions_;              // of the current request
  StageRecord stages_;                             // likewise
};

}  // namespace

void write_request_list(const Prediction& prediction, JsonStream& json) {
  RowWriter rows(prediction, json);
  json.open('[');
  for (workload::RequestId id = 0; id < prediction.record.requests.size(); ++id) {
    if (prediction.record.requests[id].end == kNever) continue;
    json.item();
    rows.write(id);
  }
  json.close(']');
}

void write_requests(const Prediction& prediction, const Sink& sink) {
  JsonStream json(sink);
  RowWriter rows(prediction, json);
  for (workload::RequestId id = 0; id < prediction.record.requests.size(); ++id) {
    if (prediction.record.requests[id].end == kNever) continue;
    rows.write(id);
    json.raw("\n");
  }
  json.flush();
}

}  // namespace servecast::report
