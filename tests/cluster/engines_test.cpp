// Each engine's rules, on schedules that were worked out from its source.

#include <gtest/gtest.h>

#include "base/random.h"
#include "cluster/worked_scenario.h"

namespace servecast::testing {
namespace {

using cluster::Milestone;
using Arrivals = std::vector<WorkedScenario::Arrival>;
using Times = std::vector<int>;

TEST(Vllm, RunningRequestsSpendTheBudgetInOrder) {
  WorkedScenario vllm(Backend::kVllm);
  vllm.engine().max_batched_tokens = 8;
  const Arrivals arrivals = {{0, 10, 3}, {0, 5, 2}, {15, 4, 1}};
  EXPECT_EQ(vllm.passes(arrivals), "0: A8 | 10: A2 B5 | 20: A1 B1 C4 | 30: A1");
  EXPECT_EQ(vllm.token_times('A'), (Times{20, 30, 40}));
  EXPECT_EQ(vllm.token_times('B'), (Times{20, 30}));
  vllm.engine().vllm.long_prefill_threshold = 4;
  EXPECT_EQ(vllm.passes(arrivals), "0: A4 B4 | 10: A4 B1 | 20: A2 B1 C4 | 30-40: A1");
}

TEST(PrefixCache, OnlyVllmHitsBlocksOfTheSamePass) {
  const Arrivals arrivals = {{0, 8, 1, 1}, {0, 8, 1, 1}, {5, 9, 1, 1}};
  EXPECT_EQ(WorkedScenario(Backend::kVllm).passes(arrivals), "0: A8 B4 | 10: C1");
  EXPECT_EQ(WorkedScenario(Backend::kSglang).passes(arrivals), "0: A8 B8 | 10: C1");
  EXPECT_EQ(WorkedScenario(Backend::kTrtllm).passes(arrivals), "0: A8 | 10: B1 C1");
}

TEST(Vllm, PreemptsTheNewestOrTheLeastUrgent) {
  WorkedScenario vllm(Backend::kVllm);
  vllm.engine().blocks = 4;
  const Arrivals arrivals = {{0, 4, 6}, {0, 4, 6, 0, 1}};
  EXPECT_EQ(vllm.passes(arrivals), "0: A4 B4 | 10-40: A1 B1 | 50: A1 | 60: B5");
  EXPECT_EQ(vllm.token_times('B'), (Times{10, 20, 30, 40, 50, 70}));
  vllm.engine().queue_policy = QueuePolicy::kPriority;
  EXPECT_EQ(vllm.passes(arrivals), "0: A4 B4 | 10-40: A1 B1 | 50: B1 | 60: A5");
}

TEST(Vllm, ReusesUnkeyedBlocksBeforeEvicting) {
  WorkedScenario vllm(Backend::kVllm);
  vllm.engine().blocks = 4;
  EXPECT_EQ(vllm.passes({{0, 8, 1, 1}, {10, 6, 1}, {20, 3, 1}, {30, 9, 1, 1}}),
            "0: A8 | 10: B6 | 20: C3 | 30: D1");
}

TEST(Vllm, AdmitsOnlyIfTheWholePromptFits) {
  WorkedScenario vllm(Backend::kVllm);
  vllm.engine().blocks = 5;
  vllm.engine().max_batched_tokens = 8;
  const Arrivals arrivals = {{0, 8, 3}, {0, 9, 1}, {0, 2, 1}};
  EXPECT_EQ(vllm.passes(arrivals), "0: A8 | 10-20: A1 | 30: B8 | 40: B1 C2");
  vllm.engine().vllm.reserve_full_prompt = false;
  EXPECT_EQ(vllm.passes(arrivals), "0: A8 | 10: A1 B7 | 20: A1 | 30: B5 C2");
}

TEST(Vllm, KeepsTheWatermarkFreeWhileAnythingRuns) {
  WorkedScenario vllm(Backend::kVllm);
  vllm.engine().blocks = 4;
  vllm.engine().vllm.watermark = 0.5;
  EXPECT_EQ(vllm.passes({{0, 3, 2}, {0, 8, 1}}), "0: A3 | 10: A1 | 20: B8");
}

TEST(Overlap, FreesSlotsAPassLater) {
  const auto passes = [](Backend backend, bool overlap) {
    WorkedScenario scenario(backend);
    scenario.engine().max_sequences = 2;
    scenario.engine().overlap = overlap;
    return scenario.passes({{0, 4, 2}, {0, 4, 6}, {0, 4, 1}});
  };
  EXPECT_EQ(passes(Backend::kVllm, false), "0: A4 B4 | 10: A1 B1 | 20: B1 C4 | 30-50: B1");
  EXPECT_EQ(passes(Backend::kVllm, true), "0: A4 B4 | 10: A1 B1 | 20: B1 | 30: B1 C4 | 40-50: B1");
  EXPECT_EQ(passes(Backend::kSglang, false), "0: A4 B4 | 10: A1 B1 | 20: B1 | 30: C4 | 40-60: B1");
  EXPECT_EQ(passes(Backend::kSglang, true),
            "0: A4 B4 | 10: A1 B1 | 20: * B1 | 30: B1 | 40: C4 | 50: * B1 | 60: B1 | 70: *");
}

TEST(Overlap, AnArrivalMissesThePassAlreadyPlanned) {
  WorkedScenario vllm(Backend::kVllm);
  const Arrivals arrivals = {{0, 4, 4}, {5, 4, 1}};
  EXPECT_EQ(vllm.passes(arrivals), "0: A4 | 10: A1 B4 | 20-30: A1");
  vllm.engine().overlap = true;
  EXPECT_EQ(vllm.passes(arrivals), "0: A4 | 10: A1 | 20: A1 B4 | 30: A1");
}

/// A seed under which the first request accepts that many of two drafts, round by round.
std::uint64_t seed_that_accepts(const std::vector<int>& wanted) {
  for (std::uint64_t seed = 0;; ++seed) {
    RandomStream draws(seed, "acceptance", 0);
    std::vector<int> accepted(wanted.size());
    for (int& count : accepted)
      while (count < 2 && draws.uniform() < 0.5) ++count;
    if (accepted == wanted) return seed;
  }
}

TEST(Speculation, ARoundCostsItsDraftsAndEmitsWhatIsAccepted) {
  for (const Backend backend : {Backend::kVllm, Backend::kSglang, Backend::kTrtllm}) {
    WorkedScenario scenario(backend);
    scenario.engine().speculation = {{0.5, 0.5}, true, true, seed_that_accepts({2, 0, 1})};
    EXPECT_EQ(scenario.passes({{0, 4, 7}}), "0: A4 | 10-30: A3");
    EXPECT_EQ(scenario.token_times('A'), (Times{10, 20, 20, 20, 30, 40, 40}));
  }
}

TEST(Speculation, VllmHoldsBlocksForTheDraftersLookahead) {
  WorkedScenario vllm(Backend::kVllm);
  vllm.engine().speculation = {{0.5, 0.5}, true, true, seed_that_accepts({2, 0, 1})};
  // A holds 2, 3, 3 and 4 blocks, and B needs 2.
  vllm.engine().blocks = 5;
  EXPECT_EQ(vllm.passes({{0, 4, 7}, {20, 4, 1}}), "0: A4 | 10: A3 | 20: A3 B4 | 30: A3");
  EXPECT_EQ(vllm.passes({{0, 4, 7}, {30, 4, 1}}), "0: A4 | 10-30: A3 | 40: B4");
}

TEST(Sglang, PrefillsFirstUnlessChunksAreMixed) {
  WorkedScenario sglang(Backend::kSglang);
  sglang.engine().max_batched_tokens = 8;
  const Arrivals arrivals = {{0, 4, 4}, {5, 12, 2}, {5, 6, 1}};
  EXPECT_EQ(sglang.passes(arrivals), "0: A4 | 10: B8 | 20: B4 C4 | 30: C2 | 40: A1 B1 | 50-60: A1");
  EXPECT_EQ(sglang.token_times('A'), (Times{10, 50, 60, 70}));
  sglang.engine().sglang.mixed_chunk = true;
  EXPECT_EQ(sglang.passes(arrivals), "0: A4 | 10: A1 B7 | 20: A1 B5 C2 | 30: A1 B1 C4");
}

TEST(Sglang, AdmitsOnARatioAndRetractsTheLongestPrompt) {
  WorkedScenario sglang(Backend::kSglang);
  const Arrivals arrivals = {{0, 4, 12}, {5, 2, 12}};
  sglang.engine().blocks = 27;
  EXPECT_EQ(sglang.passes(arrivals), "0: A4 | 10: B2 | 20-110: A1 B1 | 120: B1 | 130: A15");
  sglang.engine().blocks = 26;
  EXPECT_EQ(sglang.passes(arrivals), "0: A4 | 10-110: A1 | 120: B2 | 130-230: B1");
}

TEST(Sglang, QueuePoliciesChooseWhoGoesNext) {
  const auto passes = [](QueuePolicy policy) {
    WorkedScenario sglang(Backend::kSglang);
    sglang.engine().max_sequences = 1;
    sglang.engine().queue_policy = policy;
    return sglang.passes(
        {{0, 9, 1, 1}, {10, 4, 1, 2}, {15, 3, 2}, {15, 10, 1, 1}, {15, 6, 1, 2}, {15, 8, 1, 2, 1}});
  };
  const std::string start = "0: A9 | 10: B4 | 20: ";
  EXPECT_EQ(passes(QueuePolicy::kLongestPrefix), start + "D1 | 30: E2 | 40: F2 | 50: C3 | 60: C1");
  EXPECT_EQ(passes(QueuePolicy::kDfsWeight), start + "E2 | 30: F2 | 40: D1 | 50: C3 | 60: C1");
  EXPECT_EQ(passes(QueuePolicy::kPriority), start + "F4 | 30: C3 | 40: C1 | 50: D1 | 60: E1");
}

TEST(Trtllm, CapacityPoliciesPauseOrKeepOut) {
  WorkedScenario trtllm(Backend::kTrtllm);
  trtllm.engine().blocks = 4;
  trtllm.engine().prefix_caching = false;
  const Arrivals arrivals = {{0, 4, 6}, {0, 4, 6}};
  EXPECT_EQ(trtllm.passes(arrivals), "0: A4 | 10-50: A1 | 60: B4 | 70-110: B1");
  trtllm.engine().trtllm.max_utilization = true;
  EXPECT_EQ(trtllm.passes(arrivals), "0: A4 B4 | 10-40: A1 B1 | 50: A1 | 60: B9");
}

TEST(Trtllm, ChunksEndOnBlocksOrPromptsRunWhole) {
  WorkedScenario trtllm(Backend::kTrtllm);
  trtllm.engine().max_batched_tokens = 10;
  trtllm.engine().prefix_caching = false;
  const Arrivals arrivals = {{0, 6, 3}, {0, 9, 1}, {0, 2, 1}};
  EXPECT_EQ(trtllm.passes(arrivals), "0: A6 B4 | 10: A1 B5 C2 | 20: A1");
  trtllm.engine().chunked_prefill = false;
  EXPECT_EQ(trtllm.passes(arrivals), "0: A6 | 10: A1 B9 | 20: A1 C2");
}

TEST(Trtllm, BatchWaitHoldsASmallPromptUntilItTimesOut) {
  WorkedScenario trtllm(Backend::kTrtllm);
  trtllm.engine().max_batched_tokens = 100;
  trtllm.engine().trtllm.batch_wait_tokens_ratio = 0.5;
  trtllm.engine().trtllm.batch_wait_passes = 2;
  EXPECT_EQ(trtllm.passes({{0, 4, 6}, {5, 4, 1}}), "0: A4 | 10-20: A1 | 30: A1 B4 | 40-50: A1");
}

TEST(Trtllm, BalanceReleasesALonePromptOnAFreeRunningTimeOut) {
  WorkedScenario trtllm(Backend::kTrtllm);
  trtllm.engine().attention_dp = 2;
  trtllm.engine().trtllm.balance = true;
  trtllm.engine().trtllm.balance_timeout_passes = 3;
  for (const auto& [arrival, first_token] : {std::pair(15, 40), {25, 40}, {35, 70}}) {
    trtllm.passes({{0, 4, 9}, {0, 4, 9}, {arrival, 4, 1}});
    EXPECT_EQ(trtllm.token_times('C'), Times{first_token});
  }
}

TEST(Pipeline, ChunksFollowEachOtherButATokenWaitsForTheLast) {
  WorkedScenario vllm(Backend::kVllm);
  vllm.engine().pipeline_stages = 2;
  vllm.engine().max_batched_tokens = 4;
  EXPECT_EQ(vllm.passes({{0, 7, 3}}), "0: A4 | 5: A3 | 15-25: A1");
}

TEST(PrefillDecode, EachEngineHandsOverInItsOwnWay) {
  const auto check = [](Backend backend, engine::Rules rules, int reserved, const Times& tokens) {
    WorkedScenario scenario(backend);
    scenario.engine().rules = rules;
    scenario.disaggregate(15.0 / 8);
    scenario.passes({{0, 8, 3}});
    EXPECT_EQ(scenario.time_of('A', Milestone::kReserved), reserved);
    EXPECT_EQ(scenario.time_of('A', Milestone::kActivated), 25);
    EXPECT_EQ(scenario.token_times('A'), tokens);
  };
  check(Backend::kVllm, engine::Rules::native(), 10, {35, 45, 55});
  check(Backend::kSglang, engine::Rules::native(), 0, {25, 35, 45});
  check(Backend::kTrtllm, engine::Rules::native(), 10, {25, 35, 45});
  check(Backend::kSglang, engine::Rules::aisimulate(), 0, {35, 45, 55});
  check(Backend::kTrtllm, engine::Rules::aisimulate(), 10, {35, 45, 55});
}

TEST(PrefillDecode, TransfersShareTheirLink) {
  WorkedScenario vllm(Backend::kVllm);
  vllm.disaggregate(5);
  vllm.passes({{0, 4, 1}, {0, 12, 1}});
  EXPECT_EQ(vllm.time_of('A', Milestone::kActivated), 10 + 2 * 20);
  EXPECT_EQ(vllm.time_of('B', Milestone::kActivated), 10 + 20 + 60);
}

TEST(PrefillDecode, SglangSendsChunksWhileItPrefills) {
  WorkedScenario sglang(Backend::kSglang);
  sglang.engine().max_batched_tokens = 4;
  sglang.disaggregate(1);
  sglang.passes({{0, 12, 2}});
  EXPECT_EQ(sglang.time_of('A', Milestone::kActivated), 30 + 4);
}

TEST(PrefillDecode, ChunksSentEarlyStillOccupyTheLink) {
  WorkedScenario sglang(Backend::kSglang);
  sglang.engine().max_batched_tokens = 4;
  sglang.engine().blocks = 5000;
  sglang.disaggregate(5);
  sglang.passes({{0, 12, 2}, {0, 12, 2}});
  EXPECT_NEAR(sglang.time_of('B', Milestone::kActivated), 10 + 24 * 5, 1);
}

}  // namespace
}  // namespace servecast::testing
