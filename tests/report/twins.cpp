#include "report/twins.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "report/record_run.h"
#include "support/naive_caches.h"
#include "support/naive_tier.h"
#include "support/seeds.h"

namespace servecast::testing {
namespace {

using report::RequestRecord;
using report::RunRecord;

void expect_same(const Distribution& fast, const Distribution& plain) {
  EXPECT_EQ(fast.count, plain.count);
  EXPECT_EQ(fast.min, plain.min);
  EXPECT_EQ(fast.max, plain.max);
  EXPECT_EQ(fast.percentiles, plain.percentiles);
  EXPECT_NEAR(fast.mean, plain.mean, 1e-10 * plain.mean);
  EXPECT_NEAR(fast.std, plain.std, 1e-7 * plain.mean);
}

void expect_same(const RunRecord& fast, const RunRecord& plain) {
  EXPECT_TRUE(fast.requests == plain.requests);
  EXPECT_TRUE(fast.handoffs == plain.handoffs);
  EXPECT_TRUE(fast.routes == plain.routes);
  EXPECT_TRUE(fast.prefill_routes == plain.prefill_routes);
  EXPECT_TRUE(fast.setbacks == plain.setbacks);
  EXPECT_TRUE(fast.worker_changes == plain.worker_changes);
  EXPECT_TRUE(fast.scaling == plain.scaling);
  EXPECT_EQ(fast.committed_prefill_tokens, plain.committed_prefill_tokens);
  EXPECT_TRUE(fast.tiers == plain.tiers);
  EXPECT_EQ(fast.end, plain.end);
  expect_same(fast.itl_ms, plain.itl_ms);
  expect_same(fast.user_throughput, plain.user_throughput);
}

void expect_every_gap_counted(const RunRecord& record) {
  std::int64_t gaps = 0;
  double total_ms = 0;
  for (const RequestRecord& request : record.requests) {
    if (!request.completed() || request.output_tokens == 0) continue;
    gaps += request.output_tokens - 1;
    total_ms += to_ms(request.last_token - request.first_token);
  }
  EXPECT_EQ(record.itl_ms.count, gaps);
  EXPECT_NEAR(record.itl_ms.mean * gaps, total_ms, 1e-3);
}

}  // namespace

RunRecord run(const RandomScenario& scenario) {
  workload::PrefixTree tree;
  const auto workload = workload::make_workload(scenario.traffic, tree);
  RunRecord record =
      report::record_run(scenario.deployment, tree, *workload, {.cap = scenario.cap});
  if (scenario.cap == kNever) {
    // A failure ends its session early.
    const auto failed =
        std::ranges::count(record.requests, workload::Status::kFailed, &RequestRecord::status);
    EXPECT_TRUE(failed > 0 || std::ssize(record.requests) == workload->planned_requests());
    EXPECT_EQ(tree.size(), 0) << "prompts outlive the run";
  }
  return record;
}

RunRecord expect_equal_twins(RandomScenario scenario) {
  RunRecord fast;
  RunRecord plain;
  EXPECT_NO_THROW(fast = run(scenario));
  scenario.deployment.machinery = {false, NaiveBlockPool::make, NaiveRadixCache::make,
                                   NaiveTier::make};
  EXPECT_NO_THROW(plain = run(scenario));
  expect_same(fast, plain);
  expect_every_gap_counted(fast);
  return fast;
}

std::uint64_t for_each_seed(std::uint64_t count, const std::function<void(std::uint64_t)>& check) {
  const auto [first, chosen] = chosen_seeds(count);
  for (std::uint64_t seed = first; seed < first + chosen && !::testing::Test::HasFailure();
       ++seed) {
    SCOPED_TRACE("SERVECAST_FIRST_SEED=" + std::to_string(seed));
    check(seed);
  }
  return chosen;
}

}  // namespace servecast::testing
