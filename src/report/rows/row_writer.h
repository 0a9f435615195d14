#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/json_stream.h"
#include "report/prediction.h"

namespace servecast::report {

/// Writes requests as the rows of `requests.jsonl`. Every object's keys are in sorted order.
class RowWriter {
 public:
  /// `record` is the prediction's own, or that of its warm-up.
  RowWriter(const Prediction& prediction, const RunRecord& record, JsonStream& json);

  void write(workload::RequestId id);
  /// Has every row name its phase, as those of telemetry do.
  void name_phases() { names_phases_ = true; }

 private:
  struct Admission {
    Role::Kind pool;
    int pool_ordinal;
    Time at;
    Tokens reused;
    Tokens from_host;
  };

  static std::int64_t scheduler_id(const Role& role, std::int64_t worker, int dp_rank) {
    return worker * role.ranks_per_worker + dp_rank;
  }

  void write_if_passed(std::string_view key, Time time);
  void write_if_given(std::string_view key, std::string_view text);
  void write_agent(const workload::AgentLog& log, const RequestRecord& request);
  void write_decode_side(const RequestRecord& request, const HandoffRecord& handoff);
  void write_progress(const RequestRecord& request, workload::RequestId id);
  void write_prefill_side(const RequestRecord& request, const HandoffRecord& handoff,
                          workload::RequestId id);
  void write_outcome(const RequestRecord& request, std::span<const Setback> setbacks);
  void write_ending(const RequestRecord& request, const HandoffRecord& handoff,
                    workload::RequestId id);

  void write_causes(workload::RequestId id);  // in causes.cpp

  // In histories.cpp.
  /// For each setback that is a pre-emption, its place among them all in order of time.
  static std::vector<std::int64_t> number_preemptions(const std::vector<Setback>& setbacks);
  void list_admissions(const RequestRecord& request, const HandoffRecord& handoff,
                       std::span<const Setback> setbacks, Tokens from_host);
  void write_pool(Role::Kind pool);
  void write_admissions();
  void write_preemptions(std::span<const Setback> setbacks);
  void write_retries(std::span<const Setback> setbacks);
  static std::int64_t overlap_tokens(const Role& role, const RouteRecord& route) {
    return std::int64_t{route.selected_blocks > 0 ? route.selected_blocks : 0} * role.block_size;
  }
  void write_route(const Role& role, const RouteRecord& route, std::uint32_t worker, int dp_rank);
  void write_routes(const RequestRecord& request, const HandoffRecord& handoff);

  const Prediction& prediction_;
  const RunRecord& record_;
  JsonStream& json_;
  const Role& first_role_;
  const Role& last_role_;
  bool disaggregated_;
  bool names_phases_ = false;
  std::vector<std::int64_t> preemption_ordinals_;

  // Of the current request.
  std::vector<Admission> admissions_;
  StageRecord stages_;
  RouteRecord route_;
  RouteRecord prefill_route_;
  workload::Identity identity_;
  std::string play_id_;
};

}  // namespace servecast::report
