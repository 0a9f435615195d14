#pragma once

#include <cstdint>
#include <string>

#include "config/value.h"
#include "report/prediction.h"

namespace servecast::combine {

/// One of the two is empty.
struct Ending {
  std::string refusal{};
  std::string result{};  ///< `ran`, and why if no request completed
};

/// Predicts `document`, and again from its resolved YAML with observers that `seed` picks.
/// Throws if a result breaks an invariant.
Ending check_scenario(const config::Value& document, std::uint64_t seed);

/// `prediction.json` with all its parts, but for those that the wall clock decides.
std::string report_text(report::Prediction prediction);

}  // namespace servecast::combine
