#pragma once

#include <string_view>

#include "config/scenario.h"
#include "io/output_folder.h"
#include "report/json_report.h"
#include "report/prediction.h"

namespace servecast::study {

/// Starts the result file `name`, which then exists even if nothing is written to it.
report::Sink result_file(io::OutputFolder& folder, std::string_view name);

/// Writes and publishes `prediction.json`, `resolved.yaml` and, with `options.per_request`,
/// `requests.jsonl`, with the files that captures have written: all of them or none. `scenario` is
/// as `predict` left it.
void save(const config::Scenario& scenario, const report::Prediction& prediction,
          const report::JsonOptions& options, io::OutputFolder& folder);

}  // namespace servecast::study
