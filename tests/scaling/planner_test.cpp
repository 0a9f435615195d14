#include "scaling/planner.h"

#include <gtest/gtest.h>

#include <vector>

namespace servecast::scaling {
namespace {

using config::PlannerTarget;
using engine::Role;
using Why = Decision::Why;

PoolLimits limits_of(Role role) {
  return {.role = role,
          .kv_tokens = 100'000,
          .context_length = 10'000,
          .max_batched_tokens = 1000,
          .max_sequences = 256};
}

Reading reading_of(const std::vector<Step>& ranks) {
  return {.active = static_cast<int>(ranks.size()), .latest = ranks};
}

Step with_kv(double tokens) {
  return {.decode_requests = tokens / 1000, .decode_kv_tokens = tokens};
}
Step with_queue(double tokens) { return {.queued_prefill_tokens = tokens}; }

Decision decide(const Settings& settings, Role role, const Reading& reading) {
  return Planner(settings, std::vector{limits_of(role)}).tick({}, std::vector{reading}).front();
}

int workers_for(PlannerTarget target, Role role, const std::vector<Step>& ranks) {
  return decide({{.target = target}}, role, reading_of(ranks)).to;
}

/// A step takes 10 ms, 0.1 ms a prompt token, and 1 ms for 1,000 tokens of KV.
Reading timed(Reading reading) {
  reading.work.steps = 1;
  for (const double tokens : {100, 200, 400, 700, 1000}) {
    for (const double kv : {0, 20'000}) {
      reading.prefills.push_back(with_kv(kv));
      reading.prefills.back().prefill_tokens = tokens;
    }
  }
  for (std::vector<Step>* steps : {&reading.prefills, &reading.latest})
    for (Step& step : *steps)
      step.wall_ms = 10 + 0.1 * step.prefill_tokens + step.decode_kv_tokens / 1000;
  return reading;
}

TEST(Thresholds, OnKvGrowAPoolForAnyWorkerAndShrinkItForAll) {
  using enum PlannerTarget;
  const auto after = [](PlannerTarget target, double kv) {
    return workers_for(target, Role::kDecode, {{}, {}, {}, {}, with_kv(kv)}) - 5;
  };
  EXPECT_EQ(after(kThroughput, 100'001), 1);
  EXPECT_EQ(after(kThroughput, 100'000), 0);
  EXPECT_EQ(after(kThroughput, 60'000), 0);
  EXPECT_EQ(after(kThroughput, 59'999), -1);
  EXPECT_EQ(after(kLatency, 40'001), 1);
  EXPECT_EQ(after(kLatency, 10'000), 0);
  EXPECT_EQ(after(kLatency, 9999), -1);
  EXPECT_EQ(after(kLoad, 90'000), 1);
  EXPECT_EQ(after(kLoad, 70'001), 0);
  EXPECT_EQ(after(kLoad, 70'000), -1);
}

TEST(Thresholds, OnQueuesDoSoForAPrefillPool) {
  using enum PlannerTarget;
  const auto after = [](PlannerTarget target, double queued) {
    return workers_for(target, Role::kPrefill, {{}, with_queue(queued)}) - 2;
  };
  EXPECT_EQ(after(kThroughput, 10'000), 1);
  EXPECT_EQ(after(kThroughput, 1000), 0);
  EXPECT_EQ(after(kThroughput, 999), -1);
  EXPECT_EQ(after(kLatency, 1000), 1);
  EXPECT_EQ(after(kLatency, 1), 0);
  EXPECT_EQ(after(kLoad, 1), 1);
  EXPECT_EQ(after(kLoad, 0), -1);
  EXPECT_EQ(workers_for(kLatency, Role::kAggregated, {with_queue(40'001)}), 2);
}

TEST(Thresholds, RefuseAStepDownThatWouldBeUndone) {
  EXPECT_EQ(workers_for(PlannerTarget::kThroughput, Role::kDecode, {{}, with_kv(50'000)}), 2);
  EXPECT_EQ(workers_for(PlannerTarget::kThroughput, Role::kDecode, {{}, with_kv(49'000)}), 1);
}

TEST(LoadRules, HoldWhileWorkersChangeButMayCancelAStart) {
  const Step full = with_kv(200'000);
  const auto decided = [](const Reading& reading) {
    const Decision decision = decide({}, Role::kDecode, reading);
    return std::pair(decision.to, decision.why);
  };
  EXPECT_EQ(decided({.active = 1, .starting = 1, .latest = {full}}), std::pair(2, Why::kStarting));
  EXPECT_EQ(decided({.active = 1, .starting = 1, .latest = {{}}}), std::pair(1, Why::kLoad));
  EXPECT_EQ(decided({.active = 1, .draining = 1, .latest = {full}}), std::pair(1, Why::kDraining));
  EXPECT_EQ(decided({.active = 1, .down = 1, .latest = {{}}}), std::pair(2, Why::kNotReporting));
}

TEST(Budget, ShrinksTwoPoolsInProportion) {
  Planner planner({.keys = {.max_num_gpus = 10}, .gpus_per_worker = {2, 1}},
                  std::vector{limits_of(Role::kPrefill), limits_of(Role::kDecode)});
  const std::vector<Decision> decisions =
      planner.tick({}, std::vector{reading_of(std::vector(5, with_queue(5000))),
                                   reading_of(std::vector(10, with_kv(80'000)))});
  EXPECT_EQ(std::pair(decisions[0].to, decisions[1].to), std::pair(2, 6));
  EXPECT_EQ(decisions[1].why, Why::kBudget);
}

TEST(SlaRule, GrowsIfEveryWorkerMissesAndShrinksWithAMargin) {
  const Settings settings{{.target = PlannerTarget::kSla,
                           .enable_throughput_scaling = false,
                           .enable_load_scaling = true}};
  const auto after = [&](const std::vector<Step>& ranks) {
    return decide(settings, Role::kAggregated, timed(reading_of(ranks)));
  };
  // With one more request of 1,000 tokens, 40,000 take 51 ms.
  EXPECT_NEAR(after({with_kv(40'000)}).itl_ms.value_or(0), 51, 1e-6);
  EXPECT_EQ(after({with_kv(40'000), with_kv(40'000)}).to, 3);
  EXPECT_EQ(after({with_kv(40'000), with_kv(38'000)}).to, 2);
  EXPECT_EQ(after({with_kv(15'000), {}}).to, 2);
  EXPECT_EQ(after({with_kv(14'000), {}}).to, 1);
  // Four chunks of 110 ms, and one of 70.
  EXPECT_NEAR(after({with_queue(4600)}).ttft_ms.value_or(0), 510, 1e-6);
  EXPECT_EQ(after({with_queue(4600)}).to, 2);
  EXPECT_EQ(decide(settings, Role::kAggregated, reading_of({with_kv(90'000)})).why,
            Why::kTooFewPasses);
}

/// The workers for 10 s of requests with 1,000 tokens in and 100 out.
int sized_for(int requests, Role role, int workers, double reused_share = 0) {
  Planner planner({{.target = PlannerTarget::kSla,
                    .throughput_adjustment_interval_seconds = 10,
                    .load_adjustment_interval_seconds = 10,
                    .max_num_gpus = 100}},
                  std::vector{limits_of(role)});
  for (int i = 0; i < requests; ++i) planner.on_arrival(1000);
  planner.on_completion(100);
  Reading reading = timed(reading_of(std::vector<Step>(workers)));
  std::erase_if(reading.prefills, [&](const Step& step) {
    return role == Role::kPrefill && step.decode_requests > 0;
  });
  reading.work = {.steps = 1, .prefill_tokens = 1 - reused_share, .reused_tokens = reused_share};
  return planner.tick({}, std::vector{reading}).front().to;
}

TEST(ThroughputRule, DividesTheForecastByAWorkersCapacity) {
  // A prompt takes 110 ms, or 60 ms if half of it is cached.
  EXPECT_EQ(sized_for(363, Role::kPrefill, 1), 4);
  EXPECT_EQ(sized_for(364, Role::kPrefill, 1), 5);
  EXPECT_EQ(sized_for(364, Role::kPrefill, 1, 0.5), 3);
  // Each request of a batch adds 2.05 ms to a step, so 19 take 48.95 ms: 3.88 requests a second.
  EXPECT_EQ(sized_for(155, Role::kAggregated, 1), 4);
  EXPECT_EQ(sized_for(156, Role::kAggregated, 1), 5);
}

TEST(ThroughputRule, MovesAPoolByAtMostEight) {
  EXPECT_EQ(sized_for(5000, Role::kPrefill, 2), 10);
  EXPECT_EQ(sized_for(0, Role::kPrefill, 20), 12);
  EXPECT_EQ(sized_for(0, Role::kPrefill, 3), 1);
}

TEST(StepTimes, RememberRareStepsAndNeverFallWithLoad) {
  StepTime time({.max_num_fpm_samples = 8}, Role::kPrefill);
  time.add({.wall_ms = 110, .prefill_tokens = 1000});
  for (int i = 0; i < 50; ++i) time.add({.wall_ms = 20, .prefill_tokens = 100});
  time.refit();
  EXPECT_NEAR(time.ms({.prefill_tokens = 500}), 60, 1e-9);

  StepTime noisy({}, Role::kPrefill);
  for (const double tokens : {1, 2, 3, 4, 5}) noisy.add({20 - tokens, tokens});
  noisy.refit();
  EXPECT_NEAR(noisy.ms({.prefill_tokens = 500}), 17, 1e-9);
}

}  // namespace
}  // namespace servecast::scaling
