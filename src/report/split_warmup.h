#pragma once

#include <cstddef>
#include <cstdint>

#include "report/run_record.h"

namespace servecast::report {

struct WarmupTotals {
  std::size_t requests = 0;
  std::int64_t committed_prefill_tokens = 0;
};

/// Moves the warm-up into `record.warmup`, and counts the other requests and their times from the
/// `barrier`. A warm-up makes one token a request, so it has no part in the gaps between tokens.
void split_warmup(RunRecord& record, const WarmupTotals& totals, Time barrier);

}  // namespace servecast::report
