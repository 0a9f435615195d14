#include "fuzz/brief_run.h"

#include <algorithm>
#include <cstdint>

#include "base/error.h"
#include "report/answer.h"
#include "report/json_report.h"
#include "study/runs/planner.h"
#include "study/simulate.h"
#include "workload/traffic.h"

namespace servecast::fuzz {
namespace {

/// A larger run would be slow without being at fault.
bool is_small(const config::Scenario& scenario, const study::Plan& plan) {
  constexpr int kMostRanks = 64;
  constexpr std::int64_t kMostPlanned = 1'000'000;  // a run reserves a record for each
  workload::PrefixTree tree;
  if (workload::make_workload(plan.traffic, tree)->planned_requests() > kMostPlanned) return false;
  return std::ranges::all_of(scenario.engine.workers, [](const config::Worker& worker) {
    return std::int64_t{worker.parallelism.replicas} * worker.parallelism.attention_data <=
           kMostRanks;
  });
}

}  // namespace

config::Inputs inputs_of(const Bundle& bundle) {
  config::Inputs inputs{.overrides = bundle.lines("set")};
  if (bundle.find("run.yaml")) inputs.file = "run.yaml";
  for (const Part& part : bundle.parts())
    if (part.name == "server-command") inputs.server_commands.emplace_back(part.content);
  for (const std::string& line : bundle.lines("flags")) {
    const std::size_t space = line.find(' ');
    inputs.flags.push_back(
        {line.substr(0, space), space == std::string::npos ? "true" : line.substr(space + 1)});
  }
  return inputs;
}

Progress impatient() {
  return [](std::string_view stage, double /*share_done*/) {
    if (stage != "reading") throw Error(Error::Kind::kInterrupted, "interrupted");
  };
}

void run_briefly(const config::Inputs& inputs) {
  constexpr int kMostRequests = 16;
  config::Scenario scenario = config::load_scenario(inputs);
  study::Planner planner;
  const study::Plan plan = planner.plan(scenario);
  config::resolved_yaml(scenario);
  if (!is_small(scenario, plan)) return;
  study::SimulateOptions options{.progress = impatient()};
  // A run has no results until its warm-up is over.
  if (!scenario.given("traffic.load.agentic_warmup")) options.most_ends = kMostRequests;
  const report::Prediction prediction = study::simulate(plan, options);
  report::write_report(prediction, {.per_request = true}, [](std::string_view /*text*/) {});
  report::answer(prediction);
}

}  // namespace servecast::fuzz
