#include "study/data_diff.h"

#include <fmt/format.h>

#include <array>
#include <set>

#include "model/catalogue.h"
#include "report/json_report.h"
#include "study/estimator.h"
#include "study/predict.h"
#include "timing/operators/model.h"

namespace servecast::study {
namespace {

struct Probe {
  std::string_view model;
  model::Layout layout;
};

constexpr auto kProbes = std::to_array<Probe>({
    {"meta-llama/Meta-Llama-3.1-8B", {}},
    {"Qwen/Qwen3-32B-FP8", {.tensor = 2}},
    {"Qwen/Qwen3-235B-A22B-FP8", {.tensor = 4, .moe_expert = 4}},
    {"deepseek-ai/DeepSeek-R1", {.tensor = 8, .moe_tensor = 8}},
});
constexpr Tokens kProbeTokens = 2048;
constexpr std::int64_t kProbeBatch = 32;

/// Of a prefill and of a decode pass, on the GPU.
std::array<double, 2> probe_ms(const model::Setup& setup, const perfdata::Database& database) {
  const timing::OperatorModel operators(setup, {timing::TableSettings::Mode::kHybrid, &database});
  timing::PassLoad prefill;
  prefill.add_chunk(0, kProbeTokens);
  return {operators.device_ms(prefill),
          operators.device_ms(
              {.decode_requests = kProbeBatch, .decode_context = kProbeBatch * kProbeTokens})};
}

void add_probes(const perfdata::Stores& before, const perfdata::Stores& after,
                const model::Gpu& gpu, Backend backend, std::vector<MovedTime>& moved) {
  const perfdata::Selection selection{gpu.name, std::string(table_name_of(backend))};
  const perfdata::Database old_tables(before, selection);
  const perfdata::Database new_tables(after, selection);
  for (const Probe& probe : kProbes) {
    model::Setup setup{model::find_model(probe.model).value_or(model::Architecture{}), gpu, backend,
                       probe.layout};
    model::set_precision(setup, {});
    const std::array old_ms = probe_ms(setup, old_tables);
    const std::array new_ms = probe_ms(setup, new_tables);
    for (const std::size_t phase : {0, 1})
      if (old_ms.at(phase) != new_ms.at(phase))
        moved.push_back(
            {fmt::format("{} pass of {}, {} on {} x {}", phase == 0 ? "prefill" : "decode",
                         probe.model, selection.backend, probe.layout.gpus(), gpu.name),
             old_ms.at(phase), new_ms.at(phase)});
  }
}

report::Summary summary_with(config::Inputs inputs, const std::string& tables) {
  for (const std::string& setting :
       {std::string("estimation_mode=op_level"), std::string("database_mode=HYBRID"),
        std::string("systems_path=null"),
        fmt::format("systems_paths=[{}]", report::json_string(tables))})
    inputs.overrides.push_back("engine." + setting);
  config::Scenario scenario = config::load_scenario(inputs);
  for (config::Worker& worker : scenario.engine.workers) {
    worker.timing.estimation_mode = config::EstimationMode::kAuto;
    worker.timing.tables.systems_paths.clear();
  }
  report::Prediction prediction = predict(scenario, {});
  if (!prediction.valid()) fail_run("no request completed; run `servecast predict` to see why");
  return std::move(prediction.summary);
}

}  // namespace

DataDiff diff_data(const std::string& before, const std::string& after,
                   const std::optional<config::Inputs>& scenario) {
  const perfdata::Stores old_stores = perfdata::open_stores({&before, 1});
  const perfdata::Stores new_stores = perfdata::open_stores({&after, 1});
  if (old_stores.empty() || new_stores.empty())
    fail_run("there is no default store; make it with `servecast data import`");
  DataDiff diff{perfdata::table_changes(old_stores, new_stores)};
  if (scenario) {
    const report::Summary old_run = summary_with(*scenario, before);
    const report::Summary new_run = summary_with(*scenario, after);
    diff.predictions = {
        {"mean_ttft_ms", old_run.ttft_ms.mean, new_run.ttft_ms.mean},
        {"mean_tpot_ms", old_run.tpot_ms.mean, new_run.tpot_ms.mean},
        {"mean_e2e_latency_ms", old_run.e2e_latency_ms.mean, new_run.e2e_latency_ms.mean}};
    return diff;
  }
  std::set<std::string> systems;
  for (const perfdata::TableChange& change : diff.tables) systems.insert(change.system);
  for (const std::string& system : systems)
    if (const std::optional<model::Gpu> gpu = model::find_gpu(system))
      for (const Backend backend : {Backend::kVllm, Backend::kSglang, Backend::kTrtllm})
        add_probes(old_stores, new_stores, *gpu, backend, diff.predictions);
  return diff;
}

}  // namespace servecast::study
