#include "study/fleet.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "scaling/settings.h"

namespace servecast::study {
namespace {

using config::LoadPredictor;
using config::Scenario;

Duration from_seconds(double seconds) { return from_ms(seconds * 1000); }

void check_budget(const Scenario& scenario, report::Setup& setup) {
  const config::Planner& keys = scenario.planner;
  std::int64_t fewest = 0;
  for (std::size_t i = 0; i < setup.roles.size(); ++i)
    fewest += std::int64_t{keys.fewest_workers(scenario.engine.workers[i].role)} *
              setup.roles[i].gpus_per_worker;
  if (fewest > keys.max_num_gpus)
    fail_usage("{} is {}, but the fewest workers that the planner may keep have {} GPUs; raise it",
               scenario.where("planner.max_num_gpus"), keys.max_num_gpus, fewest);
  if (setup.language_gpus() > keys.max_num_gpus)
    setup.warnings.push_back(
        fmt::format("The planner cuts the {} GPUs to planner.max_num_gpus, {}, at its first tick.",
                    setup.language_gpus(), keys.max_num_gpus));
}

void describe_predictor(const config::Planner& keys, report::Setup& setup) {
  if (!keys.scales_by_throughput()) return;
  const LoadPredictor used = std::min(keys.load_predictor, LoadPredictor::kAutoregressive);
  setup.planner_predictor = name_of(used);
  if (used != keys.load_predictor)
    setup.notes.push_back(
        fmt::format("The planner forecasts with a small autoregressive fit in place of {}.",
                    name_of(keys.load_predictor)));
}

}  // namespace

void add_faults(const Scenario& scenario, Plan& plan) {
  for (const config::Fault& fault : scenario.faults) {
    const std::optional<double> lasts =
        fault.slowdown ? fault.duration_seconds : fault.down_seconds;
    plan.deployment.faults.push_back(
        {.role = static_cast<engine::Role>(fault.role.value_or(config::Role::kAggregated)),
         .worker = static_cast<std::uint32_t>(fault.worker),
         .at = from_seconds(fault.at_seconds),
         .lasts = lasts ? std::optional(from_seconds(*lasts)) : std::nullopt,
         .slowdown = fault.slowdown});
  }
  plan.deployment.retries = {scenario.retries.max_retries, scenario.retries.resume_streams};
  plan.setup.has_faults = !scenario.faults.empty();
}

void add_planner(const Scenario& scenario, Plan& plan) {
  const config::Planner& keys = scenario.planner;
  if (!keys.is_enabled()) return;
  report::Setup& setup = plan.setup;
  check_budget(scenario, setup);
  setup.planner_target = config::name_of(keys.target);
  describe_predictor(keys, setup);

  scaling::Settings settings{
      .keys = keys,
      .gpus_per_worker = {setup.roles.front().gpus_per_worker, setup.roles.back().gpus_per_worker}};
  settings.ttft_ms = scenario.sla.ttft_ms.value_or(settings.ttft_ms);
  settings.itl_ms = scenario.sla.itl_ms.value_or(settings.itl_ms);
  if (keys.target == config::PlannerTarget::kSla && (!scenario.sla.ttft_ms || !scenario.sla.itl_ms))
    setup.notes.push_back(fmt::format(
        "The planner aims at a TTFT of {:g} ms and an ITL of {:g} ms; evaluation.sla changes that.",
        settings.ttft_ms, settings.itl_ms));
  plan.deployment.planner = std::make_shared<const scaling::Settings>(settings);
  plan.deployment.first().startup = from_seconds(scenario.engine.workers.front().startup_seconds);
  plan.deployment.serving.startup = from_seconds(scenario.engine.workers.back().startup_seconds);
}

}  // namespace servecast::study
