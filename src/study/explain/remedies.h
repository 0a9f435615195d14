#pragma once

#include <string>
#include <utility>
#include <vector>

#include "config/scenario.h"
#include "report/explain/explanation.h"
#include "study/plan.h"

namespace servecast::study {

/// Something to try.
struct Change {
  std::string what;
  std::vector<std::pair<std::string, std::string>> settings;  ///< keys, and their values in YAML
  report::Cause cause{};
};

/// What might cure the main causes of `tail`. `scenario` is as planning left it. Not every change
/// need be possible.
std::vector<Change> propose_changes(const config::Scenario& scenario, const Plan& plan,
                                    const report::Summary& summary, const report::Tail& tail);

}  // namespace servecast::study
