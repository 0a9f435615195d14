#pragma once

#include <cstddef>
#include <cstdint>

#include "base/distribution.h"
#include "report/run_record.h"

namespace servecast::report {

/// What became of the plays of an agent run. Those neither completed nor failed were cut off, by
/// the time cap or at the end of a profile.
struct PlaySummary {
  std::int64_t total = 0;
  std::int64_t completed = 0;
  std::int64_t failed = 0;       ///< at a request that the deployment could not serve
  std::size_t first_failed = 0;  ///< in `AgentLog::runs`
  Distribution latency_ms;       ///< of the completed ones, from their start to their last outcome

  std::int64_t cut_off() const { return total - completed - failed; }
};

PlaySummary summarize_plays(const workload::AgentLog& log);

}  // namespace servecast::report
