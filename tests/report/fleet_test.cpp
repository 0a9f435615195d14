#include "report/fleet.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>

#include "report/causes.h"
#include "report/random_agents.h"
#include "report/random_fleet.h"
#include "report/random_router.h"
#include "report/twins.h"
#include "scaling/settings.h"

namespace servecast::report {
namespace {

using cluster::WorkerChange;
using cluster::WorkerState;
using testing::RandomScenario;

RandomScenario draw(std::uint64_t seed) {
  RandomScenario scenario =
      seed % 3 == 0 ? testing::draw_agent_scenario(seed) : testing::draw_scenario(seed);
  if (seed % 3 == 1) testing::add_random_router(seed, scenario.deployment);
  return testing::with_random_fleet(std::move(scenario), seed);
}

void expect_within_limits(const RunRecord& record, const cluster::Deployment& deployment) {
  std::map<Time, int> workers;
  for (const scaling::Decision& decision : record.scaling) {
    EXPECT_GE(decision.to, deployment.planner->keys.min_workers);
    EXPECT_LE(workers[decision.at] += decision.to, deployment.planner->keys.max_num_gpus);
  }
  std::map<workload::RequestId, int> retries;
  for (const Setback& setback : record.setbacks) {
    if (setback.kind != Setback::Kind::kRetry) continue;
    EXPECT_LE(++retries[setback.request], deployment.retries.most);
  }
  const FaultSummary faults = summarize_faults(record);
  EXPECT_TRUE(faults.interrupted == 0 || !deployment.faults.empty()) << "draining lost a request";
}

TEST(RandomScenarios, WithFaultsAndAPlannerTheFastPathEqualsItsPlainTwin) {
  std::map<std::string, std::uint64_t> seen;
  const std::uint64_t count = testing::for_each_seed(400, [&](std::uint64_t seed) {
    const RandomScenario scenario = draw(seed);
    const RunRecord record = testing::expect_equal_twins(scenario);
    expect_within_limits(record, scenario.deployment);
    const auto note = [&](const char* what, bool happened) { seen[what] += happened ? 1 : 0; };
    const auto changes = [&](WorkerState from, WorkerState to) {
      return std::ranges::any_of(record.worker_changes, [&](const WorkerChange& change) {
        return change.before == from && change.state == to;
      });
    };
    note("retry", summarize_faults(record).retries > 0);
    note("failure", summarize_faults(record).failed > 0);
    note("start", changes(WorkerState::kStarting, WorkerState::kActive));
    note("canceled start", changes(WorkerState::kStarting, WorkerState::kGone));
    note("drain", changes(WorkerState::kDraining, WorkerState::kGone));
  });
  for (const auto& [what, scenarios] : seen)
    EXPECT_GE(scenarios, count / 60) << "the scenarios no longer have a " << what;
}

TEST(RandomScenarios, CausesSumToEachLatencyWithFaults) {
  ByCause<Duration> totals;
  testing::for_each_seed(
      200, [&](std::uint64_t seed) { testing::expect_exact_causes(draw(seed), totals); });
  EXPECT_GT(totals[Cause::kFault], Duration{});
}

}  // namespace
}  // namespace servecast::report
