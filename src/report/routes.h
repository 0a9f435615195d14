#pragma once

#include <cstdint>
#include <vector>

#include "base/distribution.h"
#include "report/page.h"
#include "report/prediction.h"

namespace servecast::report {

/// What the routers did with some requests.
struct RouterSummary {
  std::int64_t queued = 0;  ///< waited at a router
  std::int64_t shed = 0;
  Distribution queue_wait_ms;  ///< of all that were placed, at both routers together

  /// Of those placed with an index in the pool that prefills: their prompts, what the index showed
  /// on the chosen workers, and what on the best.
  std::int64_t prompt_tokens = 0;
  std::int64_t selected_tokens = 0;
  std::int64_t best_tokens = 0;
};

/// That of all requests, and then of each of `Setup::classes`.
std::vector<RouterSummary> summarize_routes(const Setup& setup, const RunRecord& record);

/// The requests that each worker of a role was given.
std::vector<std::int64_t> requests_by_worker(const Role& role, const RunRecord& record);

void add_router(Page& page, const Prediction& prediction);

}  // namespace servecast::report
