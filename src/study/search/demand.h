#pragma once

#include <cstdint>
#include <vector>

#include "base/units.h"
#include "config/scenario.h"
#include "study/runs/runner.h"

namespace servecast::study::search {

/// What traffic asks of any deployment.
struct Demand {
  struct Prompt {
    Tokens length = 0;
    Tokens reusable = 0;  ///< on one worker with an endless cache
  };

  double requests = 0;
  double input_tokens = 0;  ///< this and the next three are means
  double output_tokens = 0;
  double reusable_tokens = 0;
  double context_tokens = 0;    ///< over the steps of decoding
  std::vector<Prompt> prompts;  ///< by rising work to prefill them

  double slots = 0;       ///< of a closed loop; else 0
  double think_ms = 0;    ///< in a closed loop, from one request to the next
  double per_second = 0;  ///< in an open loop
  /// Its requests are independent and alike from start to end.
  bool is_steady = false;
  /// It sends the same requests to every deployment, however slow.
  bool is_fixed = false;
  bool grows_with_load = false;  ///< its number of requests does

  const Prompt& prompt_at(double percentile) const {
    return prompts[static_cast<std::size_t>(((prompts.size() - 1) * percentile + 50) / 100)];
  }
};

/// Runs the traffic of `scenario` on one worker that is never busy and never forgets.
Demand measure_demand(const config::Scenario& scenario, Runner& runner);

/// Of synthetic traffic; 0 for a trace.
std::int64_t count_requests(const config::Traffic& traffic);

}  // namespace servecast::study::search
