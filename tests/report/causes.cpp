#include "report/causes.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

#include "report/explain/time_logger.h"
#include "report/record_run.h"
#include "workload/images.h"

namespace servecast::testing {
namespace {

using report::Cause;
using report::Split;

constexpr timing::FrontEnd kFrontEnd{.base_ms = 1};

void expect_exact(const Split& split, Duration latency) {
  EXPECT_EQ(split.causes.total().count(), latency.count());
  EXPECT_GE(std::ranges::min(split.causes.parts).count(), 0);
  EXPECT_EQ(split.causes[Cause::kFrontEnd], kFrontEnd.delay(1));
  EXPECT_LE(split.slotless, split.causes[Cause::kQueue]);
}

/// No time goes to what the deployment does not have, or to what did not happen.
void expect_possible(const Split& split, const cluster::Deployment& deployment, bool preempted) {
  const auto has = [&](Cause cause) { return split.causes[cause] > Duration{}; };
  EXPECT_TRUE(deployment.prefill || !has(Cause::kTransfer));
  EXPECT_TRUE(deployment.first().offload || !has(Cause::kTierLoad));
  EXPECT_TRUE(deployment.has_stages() || !has(Cause::kHost));
  EXPECT_TRUE(!deployment.faults.empty() || !has(Cause::kFault));
  EXPECT_TRUE(preempted || !has(Cause::kPreemption));
}

}  // namespace

std::vector<Split> checked_splits(const RandomScenario& scenario, Tokens image_tokens) {
  workload::PrefixTree tree;
  auto clients = workload::make_workload(scenario.traffic, tree);
  if (image_tokens > 0) clients = workload::with_images(std::move(clients), image_tokens, tree);
  report::TimeLogger logger(scenario.deployment, kFrontEnd);
  const report::RunRecord record =
      report::record_run(scenario.deployment, tree, *clients,
                         {.cap = scenario.cap, .front_end = kFrontEnd, .observers = {&logger}});
  const report::TimeLog log = std::move(logger).finish();
  std::vector<Split> splits;
  for (workload::RequestId id = 0; id < record.requests.size(); ++id) {
    const report::RequestRecord& request = record.requests[id];
    if (!report::has_latency(request)) continue;
    expect_exact(splits.emplace_back(split_ttft(log, record, id)),
                 request.first_token - request.arrival);
    expect_exact(splits.emplace_back(split_e2e(log, record, id)),
                 request.last_token - request.arrival);
    expect_possible(splits.back(), scenario.deployment,
                    std::ranges::count(record.setbacks, id, &report::Setback::request) > 0);
  }
  return splits;
}

void expect_exact_causes(RandomScenario scenario, report::ByCause<Duration>& totals,
                         Tokens image_tokens) {
  scenario.deployment.machinery.fast_forward = true;
  const std::vector<Split> fast = checked_splits(scenario, image_tokens);
  scenario.deployment.machinery.fast_forward = false;
  EXPECT_TRUE(fast == checked_splits(scenario, image_tokens));
  for (const Split& split : fast)
    for (const report::CauseName& name : report::kCauses)
      totals[name.cause] += split.causes[name.cause];
}

}  // namespace servecast::testing
