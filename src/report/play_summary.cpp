#include "report/play_summary.h"

#include <vector>

#include "workload/agents/agent_log.h"

namespace servecast::report {

PlaySummary summarize_plays(const workload::AgentLog& log) {
  PlaySummary plays;
  std::vector<double> latencies_ms;
  Time first_failure = kNever;
  for (std::size_t index = 0; index < log.runs.size(); ++index) {
    const workload::PlayRun& run = log.runs[index];
    if (run.completed()) latencies_ms.push_back(to_ms(run.last_outcome - run.start));
    if (!run.failure || run.failure->status == workload::Status::kCanceled) continue;
    ++plays.failed;
    if (run.failure->at >= first_failure) continue;
    first_failure = run.failure->at;
    plays.first_failed = index;
  }
  plays.total = std::ssize(log.runs);
  plays.completed = std::ssize(latencies_ms);
  plays.latency_ms = describe(latencies_ms);
  return plays;
}

}  // namespace servecast::report
