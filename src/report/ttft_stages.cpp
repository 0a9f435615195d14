#include "report/ttft_stages.h"

#include <algorithm>
#include <array>

namespace servecast::report {
namespace {

constexpr auto kNames = std::to_array<std::string_view>(
    {"frontend", "scheduler_inbox_wait", "receive_to_admit", "prefill_elapsed",
     "result_observation_delay", "handoff_to_first_token", "detokenization"});

std::array<Duration, kNames.size()> parts_of(const RunRecord& record, workload::RequestId id) {
  const RequestRecord& request = record.requests[id];
  const StageRecord& stages = record.stages[id];
  const Time ready = stages.frontend_ready == kNever ? request.arrival : stages.frontend_ready;
  const Duration fitted_front_end = request.first_token - stages.first_token_detokenized;
  // A retry is received after its first admission.
  const Time admitted = std::max(request.first_admission, stages.scheduler_received);
  const Time prefilled = record.prefill_complete(id);
  const Time observed = record.handoffs.empty() ? stages.first_token_made : prefilled;
  return {ready - request.arrival + fitted_front_end,
          stages.scheduler_received - ready,
          admitted - stages.scheduler_received,
          prefilled - admitted,
          observed - prefilled,
          stages.first_token_made - observed,
          stages.first_token_detokenized - stages.first_token_made};
}

}  // namespace

std::vector<TtftStage> ttft_stages(const RunRecord& record) {
  std::array<double, kNames.size()> sums_ms{};
  double samples = 0;
  for (workload::RequestId id = 0; id < record.stages.size(); ++id) {
    const RequestRecord& request = record.requests[id];
    if (record.stages[id].scheduler_received == kNever || !request.completed() ||
        request.output_tokens == 0)
      continue;
    const auto parts = parts_of(record, id);
    for (std::size_t i = 0; i < parts.size(); ++i) sums_ms.at(i) += to_ms(parts.at(i));
    ++samples;
  }
  std::vector<TtftStage> means;
  for (std::size_t i = 0; samples > 0 && i < kNames.size(); ++i)
    means.push_back({kNames.at(i), sums_ms.at(i) / samples});
  return means;
}

}  // namespace servecast::report
