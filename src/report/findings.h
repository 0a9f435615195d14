#pragma once

#include <string>
#include <vector>

#include "report/prediction.h"

namespace servecast::report {

/// Something about a run that changes how its latencies must be read.
struct Finding {
  std::string topic;  ///< a word or two, such as `Rejected`
  std::string text;   ///< sentences that stand alone: what happened, and the remedy
};

/// Rejections, failed plays, overload, requests unfinished, canceled or cut short, pre-emptions and
/// extrapolation.
std::vector<Finding> findings(const Prediction& prediction);

/// The summary's `warnings`: the findings, then the setup's own.
std::vector<std::string> warnings(const Prediction& prediction);

/// Why a prediction is not `valid()`, as the message of an error.
std::string why_invalid(const Prediction& prediction);

}  // namespace servecast::report
