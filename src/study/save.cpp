#include "study/save.h"

#include <string>

#include "config/load.h"

namespace servecast::study {

report::Sink result_file(io::OutputFolder& folder, std::string_view name) {
  folder.append(name, "");
  return [&folder, file = std::string(name)](std::string_view text) { folder.append(file, text); };
}

void save(const config::Scenario& scenario, const report::Prediction& prediction,
          const report::JsonOptions& options, io::OutputFolder& folder) {
  folder.append("resolved.yaml", config::resolved_yaml(scenario));
  if (options.per_request)
    report::write_requests(prediction, result_file(folder, "requests.jsonl"));
  report::write_report(prediction, options, result_file(folder, "prediction.json"));
  folder.publish();
}

}  // namespace servecast::study
