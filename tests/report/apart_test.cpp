#include <gtest/gtest.h>

#include <memory>
#include <tuple>

#include "cluster/replay_apart.h"
#include "report/record_run.h"
#include "report/twins.h"
#include "timing/simple_timers.h"

namespace servecast::report {
namespace {

/// An observer keeps the workers together.
RunRecord run_with(const testing::RandomScenario& scenario, int threads, bool together) {
  workload::PrefixTree tree;
  const auto clients = workload::make_workload(scenario.traffic, tree);
  EXPECT_TRUE(cluster::can_replay_apart(scenario.deployment, *clients));
  cluster::Observer bystander;
  RunOptions options{.cap = scenario.cap, .threads = threads};
  if (together) options.observers = {&bystander};
  RunRecord record = record_run(scenario.deployment, tree, *clients, options);
  if (scenario.cap == kNever) {
    EXPECT_EQ(tree.size(), 0) << "prompts outlive the run";
  }
  return record;
}

auto every_bit_of(const Distribution& gaps) {
  return std::tie(gaps.count, gaps.mean, gaps.std, gaps.min, gaps.max, gaps.percentiles);
}

auto every_bit_of(const RunRecord& run) {
  return std::tuple_cat(std::tie(run.requests, run.stages, run.setbacks, run.tier_reuse, run.tiers,
                                 run.committed_prefill_tokens, run.end),
                        every_bit_of(run.itl_ms), every_bit_of(run.user_throughput));
}

void expect_same_apart(const testing::RandomScenario& scenario) {
  const RunRecord together = run_with(scenario, 1, true);
  for (const int threads : {1, 3}) {
    const RunRecord apart = run_with(scenario, threads, false);
    EXPECT_TRUE(every_bit_of(apart) == every_bit_of(together)) << threads << " threads";
  }
}

void make_independent(testing::RandomScenario& scenario, std::uint64_t seed) {
  cluster::PoolSettings& pool = scenario.deployment.serving;
  pool.workers = static_cast<int>(2 + seed % 4);
  pool.router.reset();
  if (pool.offload) {
    pool.offload->host.shared = false;
    pool.offload->storage.reset();
    pool.offload->peers.reset();
  }
  if (seed % 16 == 0) {  // enough at once for threads
    scenario.traffic = {workload::SyntheticSessions{12, 6, 3, 0.7, 3, 4, 400, 300},
                        workload::Poisson{200}};
    return;
  }
  workload::Trace trace =
      *std::get<std::shared_ptr<const workload::Trace>>(scenario.traffic.source);
  for (workload::Trace::Turn& turn : trace.turns) turn.delay_ms += 10;
  scenario.traffic = {std::make_shared<const workload::Trace>(std::move(trace)),
                      workload::TraceTimestamps{}};
}

TEST(RandomScenarios, WorkersApartEqualWorkersTogether) {
  testing::for_each_seed(800, [](std::uint64_t seed) {
    testing::RandomScenario scenario = testing::draw_scenario(seed);
    if (scenario.deployment.prefill) return;
    make_independent(scenario, seed);
    workload::PrefixTree tree;
    const auto clients = workload::make_workload(scenario.traffic, tree);
    if (clients->planned_requests() < scenario.deployment.serving.workers) return;
    expect_same_apart(scenario);
  });
}

testing::RandomScenario four_workers(workload::Traffic traffic) {
  return {.deployment = {.serving = {.workers = 4,
                                     .engine = {.blocks = 1000},
                                     .make_timer = [] { return timing::make_fixed_timer(2, 1); }}},
          .traffic = std::move(traffic)};
}

TEST(WorkersApart, WindowsThatEndEarlyOrTakeSeveralRoundsChangeNothing) {
  testing::RandomScenario scenario =
      four_workers({workload::SyntheticRequests{20, 5, 16, 9000}, workload::ConstantRate{2000}});
  expect_same_apart(scenario);
  scenario.traffic.source = workload::SyntheticRequests{20, 9000, 0, 40};
  scenario.deployment.machinery.fast_forward = false;
  expect_same_apart(scenario);
}

TEST(WorkersApart, ProgressIsToldThoughFewRequestsArrive) {
  testing::RandomScenario scenario =
      four_workers({workload::SyntheticSessions{.new_input_tokens = 12,
                                                .output_tokens = 3000,
                                                .turns = 2,
                                                .inter_turn_delay_ms = 50,
                                                .count = 4},
                    workload::Poisson{}});
  scenario.deployment.machinery.fast_forward = false;
  workload::PrefixTree tree;
  const auto clients = workload::make_workload(scenario.traffic, tree);
  ASSERT_TRUE(cluster::can_replay_apart(scenario.deployment, *clients));
  int calls = 0;
  record_run(scenario.deployment, tree, *clients,
             {.progress = Progress([&](std::string_view, double) { ++calls; })});
  EXPECT_GE(calls, 8 * 3000 / 4096);
}

TEST(WorkersApart, ClientsWhoReactAtOnceOrAreFewKeepThemTogether) {
  const auto can = [](const workload::Traffic& traffic) {
    workload::PrefixTree tree;
    return cluster::can_replay_apart(four_workers(traffic).deployment,
                                     *workload::make_workload(traffic, tree));
  };
  const workload::SyntheticRequests four{.count = 4};
  EXPECT_TRUE(can({four, workload::Poisson{}}));
  EXPECT_FALSE(can({four, workload::Concurrency{}}));
  EXPECT_FALSE(can({workload::SyntheticSessions{.count = 4}, workload::Poisson{}}));
  EXPECT_FALSE(can({workload::SyntheticRequests{.count = 3}, workload::Poisson{}}));
}

}  // namespace
}  // namespace servecast::report
