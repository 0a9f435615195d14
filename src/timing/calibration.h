#pragma once

#include <memory>
#include <optional>

#include "timing/pass_timer.h"

namespace servecast::timing {

/// How a deployment's measured times differ from an estimator's (docs/calibrate.md). The defaults
/// change nothing.
struct Corrections {
  /// Multiplies the part of a decode pass that does not grow with context, at a batch of 16.
  double decode = 1;
  double decode_batch_exponent = 0;  ///< that factor grows as the batch to this power
  double context = 1;                ///< multiplies the rest of a decode pass
  /// Multiplies what prompt tokens add to a pass, when there are 2,048 of them.
  double prefill = 1;
  double prefill_tokens_exponent = 0;
  double front_end = 1;            ///< multiplies its time per request
  double front_end_per_token = 1;  ///< and its time per prompt token
  /// In a closed loop both grow as a worker's clients to this power, and are as above at 32.
  double front_end_clients_exponent = 0;
  /// Multiplies the tokens that a pass with prompts may hold. The scheduler applies it.
  double token_budget = 1;
};

std::unique_ptr<PassTimer> corrected(std::unique_ptr<PassTimer> estimator,
                                     const Corrections& corrections);

/// `clients` are those of one worker; an open loop has none.
FrontEnd corrected(const FrontEnd& estimate, const Corrections& corrections,
                   std::optional<double> clients);

}  // namespace servecast::timing
