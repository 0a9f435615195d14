// The lists within a row: admissions, pre-emptions, retries and placements.

#include <algorithm>
#include <array>
#include <utility>

#include "report/rows/row_writer.h"

namespace servecast::report {

std::vector<std::int64_t> RowWriter::number_preemptions(const std::vector<Setback>& setbacks) {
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

void RowWriter::list_admissions(const RequestRecord& request, const HandoffRecord& handoff,
                                std::span<const Setback> setbacks, Tokens from_host) {
  admissions_.clear();
  const auto add_pool = [&](Role::Kind pool, Time first_admission, Tokens reused, Tokens loaded) {
    if (first_admission == kNever) return;
    int ordinal = 0;
    admissions_.push_back({pool, ordinal, first_admission, reused, loaded});
    for (const Setback& setback : setbacks) {
      if (setback.kind == Setback::Kind::kReadmission && setback.role == pool)
        admissions_.push_back({pool, ++ordinal, setback.at, setback.reused, setback.from_host});
    }
  };
  add_pool(first_role_.kind, request.first_admission, request.first_reuse, from_host);
  add_pool(Role::Kind::kDecode, handoff.decode_admission, 0, 0);
}

void RowWriter::write_pool(Role::Kind pool) {
  constexpr std::array<std::string_view, 3> kNames = {R"("agg")", R"("prefill")", R"("decode")"};
  json_.key("pool").raw(kNames.at(static_cast<std::size_t>(pool)));
}

void RowWriter::write_admissions() {
  json_.key("admission_history").open('[');
  std::int64_t ordinal = 0;
  for (const Admission& admission : admissions_) {
    json_.item().open('{');
    json_.key("admission_ordinal").integer(ordinal++);
    json_.key("at_ms").ms(admission.at);
    if ((admission.pool == Role::Kind::kDecode ? last_role_ : first_role_).has_host_tier) {
      json_.key("g1_reused_input_tokens").integer(admission.reused - admission.from_host);
      json_.key("host_reused_input_tokens").integer(admission.from_host);
    }
    json_.key("is_readmission").raw(admission.pool_ordinal > 0 ? "true" : "false");
    write_pool(admission.pool);
    json_.key("pool_admission_ordinal").integer(admission.pool_ordinal);
    json_.key("reused_input_tokens").integer(admission.reused);
    json_.close('}');
  }
  json_.close(']');
}

void RowWriter::write_preemptions(std::span<const Setback> setbacks) {
  json_.key("pressure_record_ordinals").open('[');
  for (const Setback& setback : setbacks) {
    if (setback.kind != Setback::Kind::kPreemption) continue;
    json_.item().integer(preemption_ordinals_[&setback - record_.setbacks.data()]);
  }
  json_.close(']');
}

void RowWriter::write_retries(std::span<const Setback> setbacks) {
  json_.key("retried_at_ms").open('[');
  for (const Setback& setback : setbacks)
    if (setback.kind == Setback::Kind::kRetry) json_.item().ms(setback.at);
  json_.close(']');
}

void RowWriter::write_route(const Role& role, const RouteRecord& route, std::uint32_t worker,
                            int dp_rank) {
  const auto if_indexed = [&](std::int64_t blocks) {
    return route.selected_blocks >= 0 ? std::optional(blocks) : std::nullopt;
  };
  json_.item().open('{');
  json_.key("best_available_overlap_blocks").integer(if_indexed(route.best_blocks));
  json_.key("dp_rank").integer(dp_rank);
  json_.key("logical_worker_id").integer(worker);
  json_.key("outcome").raw(route.queued == kNever ? R"("immediate")" : R"("queued")");
  json_.key("overlap_regret_blocks").integer(if_indexed(route.best_blocks - route.selected_blocks));
  json_.key("placement_replica_id").null();
  write_pool(role.kind);
  json_.key("queue_entered_at_ms").ms(route.queued);
  json_.key("queue_wait_ms").real(to_ms(route.wait()));
  json_.key("released_at_ms").ms(route.released);
  json_.key("reported_overlap_tokens").integer(overlap_tokens(role, route));
  json_.key("scheduler_id").integer(scheduler_id(role, worker, dp_rank));
  json_.key("selected_overlap_blocks").integer(if_indexed(route.selected_blocks));
  if (route.session_blocks >= 0) {
    json_.key("session_held_blocks").integer(route.session_blocks);
    json_.key("session_ranks").integer(route.session_targets);
  }
  json_.close('}');
}

void RowWriter::write_routes(const RequestRecord& request, const HandoffRecord& handoff) {
  const bool served = disaggregated_ ? handoff.decode_placed : route_.placed;
  json_.key("routing_history").open('[');
  if (served && handoff.decode_placed_first)
    write_route(last_role_, route_, request.worker, request.dp_rank);
  if (handoff.prefill_placed)
    write_route(first_role_, prefill_route_, handoff.prefill_worker, handoff.prefill_dp_rank);
  if (served && !handoff.decode_placed_first)
    write_route(last_role_, route_, request.worker, request.dp_rank);
  json_.close(']');
}

}  // namespace servecast::report
