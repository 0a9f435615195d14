#include "report/limits.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "report/json/sections.h"

namespace servecast::report {

void add_limits(Json& json, const Prediction& prediction) {
  const std::vector<Reached> checks = check_limits(prediction);
  for (const Reached& reached : checks)
    json["slo"].push_back({{"limit", reached.limit.text()},
                           {"bound_ms", reached.limit.bound_ms},
                           {"reached_ms", reached.ms},  // null if infinite
                           {"holds", reached.holds()}});
  if (!checks.empty()) json["slo_met"] = std::ranges::all_of(checks, &Reached::holds);
  if (const std::optional<Cost> cost = cost_of(prediction)) {
    json["dollars_per_hour"] = cost->dollars_per_hour;
    json["dollars_per_million_tokens"] = cost->dollars_per_million_tokens;
    json["dollars_per_million_output_tokens"] = cost->dollars_per_million_output_tokens;
  }
}

}  // namespace servecast::report
