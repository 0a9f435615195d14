#pragma once

#include "report/explain/cause.h"
#include "report/explain/time_log.h"
#include "report/run_record.h"

namespace servecast::report {

/// One latency of one request.
struct Split {
  ByCause<Duration> causes;     ///< none is negative, and they sum to the latency
  ByCause<Duration> at_decode;  ///< the part of each that is down to a decode pool
  Duration slotless{};          ///< the part of `kQueue` in which the rank had no free slot

  bool operator==(const Split&) const = default;
};

inline bool has_latency(const RequestRecord& request) {
  return request.completed() && request.output_tokens > 0;
}

/// For a request of `record` that `has_latency`. Each takes a few binary searches.
Split split_ttft(const TimeLog& log, const RunRecord& record, workload::RequestId id);
Split split_e2e(const TimeLog& log, const RunRecord& record, workload::RequestId id);

}  // namespace servecast::report
