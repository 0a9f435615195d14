#include "study/host.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.h"
#include "model/json_file.h"
#include "study/look_up.h"
#include "timing/fitted.h"

namespace servecast::study {
namespace {

using config::Scenario;
using config::Value;

/// What a measurement of this scenario's front end would be filed under.
Value wanted_measurement(const Scenario& scenario, const std::string& frontend, int tensor) {
  const config::Images& images = scenario.traffic.source.images;
  const auto bound = [](std::optional<std::int64_t> pixels) {
    return pixels ? Value::of_integer(*pixels) : Value{};
  };
  Value wanted = Value::map();
  wanted.set("model", Value::of_text(scenario.engine.model));
  wanted.set("frontend", Value::of_text(frontend));
  // SGLang's Rust front end hands features to a lone rank directly.
  wanted.set("feature_transport",
             Value::of_text(frontend == "rust" && tensor == 1 ? "inline" : "shm"));
  wanted.set("height", Value::of_integer(images.height));
  wanted.set("width", Value::of_integer(images.width));
  wanted.set("count", Value::of_integer(images.count));
  wanted.set("encoding", Value::of_text(images.encoding));
  wanted.set("min_pixels", bound(images.min_pixels));
  wanted.set("max_pixels", bound(images.max_pixels));
  return wanted;
}

/// How `measured` first differs from `wanted`; empty if it does not.
std::string difference(const Scenario& scenario, const Value& measured, const Value& wanted) {
  for (const Value& entry : measured.items)
    if (!wanted.find(entry.key)) return fmt::format("the unknown key {}", printable(entry.key));
  const auto shown = [](const std::string& text) {
    return text.empty() ? "unset" : printable(text);
  };
  for (const Value& entry : wanted.items) {
    std::string text;
    if (entry.key == "count") text = "1";
    if (entry.key == "encoding") text = "png";
    if (const Value* given = measured.find_path(entry.key))
      text = given->as_integer() ? std::to_string(given->as_integer().value_or(0)) : given->text;
    if (entry.key == "model" && text == scenario.written.find_path("engine.model")->text) continue;
    if (lower_case(text) != lower_case(entry.text))
      return fmt::format("{} {} where this run has {}", entry.key, shown(text), shown(entry.text));
  }
  return "";
}

std::vector<config::FrontendStage> profiled_stages(const Scenario& scenario,
                                                   const std::string& path, const Value& wanted) {
  constexpr int kSchemaVersion = 3;
  const Value table = model::read_json_object(path);
  const model::Fields fields(&table);
  if (fields.count_or({"schema_version"}, kSchemaVersion) != kSchemaVersion)
    fail_usage("{}schema_version must be {}", fields.place({"schema_version"}), kSchemaVersion);
  std::string last = "it has no rows";
  for (const Value& row : fields.list({"rows"})) {
    const Value* measured = row.find("measured_for");
    const Value* stages = row.find("stages");
    if (!measured || !stages)
      fail_usage("{}a row needs measured_for and stages", row.place.prefix());
    const std::string differs = difference(scenario, *measured, wanted);
    if (differs.empty()) return config::read_stages(*stages, "stages");
    last = "its last row has " + differs;
  }
  fail_usage("{} has no measurement of this traffic: {}. Add one, or write frontend.stages",
             printable(path), last);
}

}  // namespace

std::vector<config::FrontendStage> frontend_stages(const Scenario& scenario,
                                                   const config::Frontend& frontend,
                                                   const std::string& prefix, int tensor) {
  if (frontend.profile_path) {
    return blaming(scenario, prefix + "host_profile", Error::Kind::kUsage, [&] {
      return profiled_stages(scenario, *frontend.profile_path,
                             wanted_measurement(scenario, frontend.profile_frontend, tensor));
    });
  }
  const std::string key = prefix + "frontend.measured_for";
  if (const Value* measured = scenario.written.find_path(key)) {
    const Value* kind = measured->find("frontend");
    const char* name = kind && kind->text == "rust" ? "rust" : "python";
    const std::string differs =
        difference(scenario, *measured, wanted_measurement(scenario, name, tensor));
    if (!differs.empty())
      fail_usage("{} has {}; measure again, or remove it", scenario.where(key), differs);
  }
  return frontend.stages;
}

void add_host_costs(const Scenario& scenario, cluster::Deployment& deployment) {
  const config::Engine& engine = scenario.engine;
  const config::Worker& worker = engine.workers.front();
  cluster::HostSettings& host = deployment.first().host;
  if (const config::Tokenization costs = engine.tokenization; costs.takes_time()) {
    host.tokenizers = {.servers = costs.workers, .service_ms = [costs](std::int64_t tokens) {
                         return costs.base_ms + costs.per_input_token_us * tokens / 1000;
                       }};
  }
  const int tensor =
      engine.is_afd(worker) ? engine.afd.tp_a : worker.parallelism.tensor.value_or(1);
  for (const auto& stage : frontend_stages(scenario, worker.frontend, worker.key(""), tensor)) {
    host.frontend.push_back({.servers = stage.workers,
                             .service_ms = [ms = stage.service_ms](std::int64_t) { return ms; },
                             .slowdown = stage.concurrency_scale});
  }
  host.reports_stages = worker.host_loop || !host.frontend.empty();
  if (const config::Detokenization& costs = engine.detokenization; costs.takes_time())
    deployment.serving.host.detokenizers = {costs.workers, costs.base_ms,
                                            costs.per_output_us / 1000};
}

timing::FrontEnd without_host_costs(timing::FrontEnd fitted, const config::Engine& engine) {
  const bool has_stages = engine.workers.front().frontend.given();
  // Stages stand for a worker's whole front end, but not for a router between two pools.
  const double staged_ms = has_stages ? timing::fitted_front_end(engine.backend, false).base_ms : 0;
  fitted.base_ms = std::max(0.0, fitted.base_ms - staged_ms - engine.tokenization.base_ms -
                                     engine.detokenization.base_ms);
  if (has_stages || engine.tokenization.per_input_token_us > 0) fitted.per_prompt_token_ms = 0;
  return fitted;
}

}  // namespace servecast::study
