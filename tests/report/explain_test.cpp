#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <string_view>

#include "report/causes.h"
#include "report/twins.h"
#include "timing/simple_timers.h"

namespace servecast::report {
namespace {

using testing::RandomScenario;
using Parts = std::map<std::string_view, double>;

struct Sent {
  double at_ms;
  Tokens prompt;
  Tokens output;
};

/// A prefill takes 100 ms and a decode 10; a pass with both takes 110.
RandomScenario scenario_of(Backend backend, std::initializer_list<Sent> requests) {
  auto trace = std::make_shared<workload::Trace>();
  trace->block_size = 8;
  trace->has_timestamps = true;
  for (const Sent& sent : requests) {
    trace->sessions.push_back({sent.at_ms, static_cast<std::uint32_t>(trace->turns.size()), 1});
    trace->turns.push_back({.input_tokens = sent.prompt, .output_tokens = sent.output});
  }
  return {
      .deployment = {.serving = {.engine = {.backend = backend,
                                            .rules = engine::Rules::native(),
                                            .block_size = 1,
                                            .blocks = 10'000},
                                 .make_timer = [] { return timing::make_fixed_timer(100, 10); }}},
      .traffic = {trace, workload::TraceTimestamps{}}};
}

/// Of the whole latency, in milliseconds and without the front end.
Parts parts_of(const RandomScenario& scenario, std::size_t request) {
  const Split split = testing::checked_splits(scenario).at((2 * request) + 1);
  Parts parts;
  for (const CauseName& name : kCauses)
    if (name.cause != Cause::kFrontEnd && split.causes[name.cause] > Duration{})
      parts[name.key] = to_ms(split.causes[name.cause]);
  return parts;
}

class Causes : public ::testing::TestWithParam<Backend> {};

TEST_P(Causes, APromptHoldsUpADecode) {
  const RandomScenario scenario = scenario_of(GetParam(), {{0, 50, 6}, {115, 50, 1}});
  EXPECT_EQ(parts_of(scenario, 0),
            (Parts{{"own_prefill", 100}, {"others_prefill", 100}, {"own_decode", 50}}));
  // SGLang's pass is the prompt's alone; the others' carry the decode too.
  const double pass_ms = GetParam() == Backend::kSglang ? 100 : 110;
  EXPECT_EQ(parts_of(scenario, 1), (Parts{{"queue", 5}, {"own_prefill", pass_ms}}));
}

TEST_P(Causes, OnlyWaitingBehindThoseThatWaitIsQueueing) {
  RandomScenario scenario = scenario_of(GetParam(), {{0, 192, 1}, {50, 64, 1}, {60, 64, 1}});
  scenario.deployment.serving.engine.max_batched_tokens = 64;
  EXPECT_EQ(parts_of(scenario, 1), (Parts{{"others_prefill", 250}, {"own_prefill", 100}}));
  EXPECT_EQ(parts_of(scenario, 2),
            (Parts{{"others_prefill", 240}, {"queue", 100}, {"own_prefill", 100}}));
}

TEST_P(Causes, PromptsShareAPassByTheirTokens) {
  const RandomScenario scenario = scenario_of(GetParam(), {{0, 25, 1}, {0, 75, 1}});
  EXPECT_EQ(parts_of(scenario, 0), (Parts{{"own_prefill", 25}, {"others_prefill", 75}}));
}

TEST_P(Causes, WaitingForRoomIsNotWaitingForASlot) {
  RandomScenario scenario = scenario_of(GetParam(), {{0, 100, 6}, {0, 100, 1}});
  engine::Settings& engine = scenario.deployment.serving.engine;
  engine.blocks = 150;
  EXPECT_EQ(parts_of(scenario, 1), (Parts{{"kv_wait", 150}, {"own_prefill", 100}}));
  engine.blocks = 10'000;
  engine.max_sequences = 1;
  EXPECT_EQ(parts_of(scenario, 1), (Parts{{"queue", 150}, {"own_prefill", 100}}));
  EXPECT_EQ(testing::checked_splits(scenario).back().slotless, from_ms(150));
}

TEST_P(Causes, ATransferTakesItsBytesOverTheLink) {
  RandomScenario scenario = scenario_of(GetParam(), {{0, 100, 3}});
  cluster::Deployment& deployment = scenario.deployment;
  deployment.prefill = deployment.serving;
  deployment.first().engine.role = engine::Role::kPrefill;
  deployment.serving.engine.role = engine::Role::kDecode;
  deployment.transfer = {.bytes_per_second = 400, .bytes_per_token = 1};
  // vLLM makes the first token again.
  const double decode_ms = GetParam() == Backend::kVllm ? 30 : 20;
  EXPECT_EQ(parts_of(scenario, 0),
            (Parts{{"own_prefill", 100}, {"transfer", 250}, {"own_decode", decode_ms}}));
}

INSTANTIATE_TEST_SUITE_P(Engines, Causes,
                         ::testing::Values(Backend::kVllm, Backend::kSglang, Backend::kTrtllm));

TEST(CausesOnVllm, APreemptionLastsUntilThePromptIsComputedAgain) {
  // The pool is full after five decodes. The first request needs four more; then the second is
  // computed again, which gives its seventh token, and decodes three times.
  RandomScenario scenario = scenario_of(Backend::kVllm, {{0, 50, 10}, {0, 50, 10}});
  scenario.deployment.serving.engine.blocks = 110;
  EXPECT_EQ(
      parts_of(scenario, 1),
      (Parts{
          {"own_prefill", 50}, {"others_prefill", 50}, {"preemption", 140}, {"own_decode", 80}}));
}

TEST(RandomScenarios, CausesSumToEachLatency) {
  ByCause<Duration> totals;
  testing::for_each_seed(600, [&](std::uint64_t seed) {
    testing::expect_exact_causes(testing::draw_scenario(seed), totals);
  });
  for (const Cause cause : {Cause::kQueue, Cause::kKvWait, Cause::kTierLoad, Cause::kOthersPrefill,
                            Cause::kTransfer, Cause::kPreemption})
    EXPECT_GT(totals[cause], Duration{}) << "the scenarios no longer have " << names_of(cause).key;
}

}  // namespace
}  // namespace servecast::report
