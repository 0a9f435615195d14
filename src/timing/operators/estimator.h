#pragma once

#include <memory>
#include <vector>

#include "timing/fitted.h"

namespace servecast::timing {

class OperatorModel;

/// How much of a pass's time on the GPU is the operators', and how much the fitted model's. Only
/// tools/fit blends them, to see whether that predicts better than either.
struct Blend {
  double operators = 1;
  double fitted = 0;
};

/// Timing from operator tables (docs/perf-data.md).
struct OperatorTiming {
  std::shared_ptr<const OperatorModel> model;
  Blend blend{};
};

std::unique_ptr<PassTimer> make_operator_timer(const OperatorTiming& timing);

/// As for the fitted model. A blend's time is shared out as the operators' is.
std::vector<PassTerm> explain_pass(const OperatorTiming& timing, const PassLoad& load);

}  // namespace servecast::timing
