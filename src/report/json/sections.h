#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "report/prediction.h"

/// The parts of `prediction.json`. A new group of summary keys is a file here with one `add_`
/// function, which `summary_json` lists.
namespace servecast::report {

using Json = nlohmann::json;

Json summary_json(const Prediction& prediction);
void add_tiers(Json& json, const Prediction& prediction);
void add_trace(Json& json, const Prediction& prediction);
void add_classes(Json& json, const Prediction& prediction);
void add_explanation(Json& json, const Prediction& prediction);
void add_router(Json& json, const Prediction& prediction);
void add_planner(Json& json, const Prediction& prediction);
/// To the `planner` of a report that has one: the lists that are too long for a summary.
void add_planner_history(Json& planner, const Prediction& prediction);
void add_faults(Json& json, const Prediction& prediction);
void add_agents(Json& json, const Prediction& prediction);
void add_power(Json& json, const Prediction& prediction);
void add_limits(Json& json, const Prediction& prediction);

/// `mean_METRIC`, `p99_METRIC` and so on; null unless `is_measured`.
void add_distribution(Json& json, std::string_view metric, const Distribution& samples,
                      bool is_measured);
Json latencies(const Summary& summary);

Json details_json(const Prediction& prediction, const Details& wanted, const Json& summary);
Json memory_diagnostics(const Setup& setup);
Json performance_diagnostics(const Prediction& prediction);
Json power_diagnostics(const Prediction& prediction);

}  // namespace servecast::report
