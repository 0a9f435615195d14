#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <string>

#include "routing/bench.h"

namespace servecast::routing {
namespace {

using config::RouterPolicy;
using kv::Tier;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr RouterPolicy kKv = RouterPolicy::kKvRouter;

double share_of(Bench& bench, TargetId target, std::uint64_t text, int blocks) {
  constexpr int kProbes = 4000;
  int hits = 0;
  for (int i = 0; i < kProbes; ++i) hits += bench.probe(text, blocks) == target ? 1 : 0;
  return static_cast<double>(hits) / kProbes;
}

TEST(RoundRobin, TakesOneRankOfEachWorkerAndPassesOverClosedOnes) {
  Bench bench({}, 4, {.stride = 2});
  std::vector<TargetId> turns;
  for (int i = 0; i < 9; ++i) {
    if (i == 5) bench.router->close(1);
    turns.push_back(bench.probe(1, 1));
  }
  EXPECT_THAT(turns, ElementsAre(0, 2, 1, 3, 0, 2, 3, 0, 2));
}

TEST(Balancers, GiveALoadedTargetItsShare) {
  for (const auto& [policy, share] :
       {std::pair(RouterPolicy::kRandom, 1.0 / 3), std::pair(RouterPolicy::kPowerOfTwo, 1.0 / 3),
        std::pair(RouterPolicy::kLeastLoaded, 0.0)}) {
    // With two sampled, the middle one wins only against the busiest.
    Bench bench({{.policy = policy}}, 3);
    for (const TargetId target : {1, 2, 2}) bench.send_to(target, 9, 1);
    EXPECT_NEAR(share_of(bench, 1, 1, 1), share, 0.03);
    EXPECT_EQ(share_of(bench, 2, 1, 1) > 0, policy == RouterPolicy::kRandom);
  }
}

TEST(CacheAware, FollowsAPrefixUnlessItIsShortOrLoadIsLopsided) {
  Bench bench({{.policy = RouterPolicy::kCacheAware, .balance_abs_threshold = 2}}, 2);
  bench.send_to(0, 1, 4);
  EXPECT_EQ(bench.probe(1, 13), 0);  // 4 of 13 is above 0.3
  bench.send_to(0, 2, 4);
  EXPECT_EQ(bench.probe(2, 14), 1);
  bench.send_to(0, 3, 4);
  EXPECT_EQ(bench.probe(3, 4), 1);
}

TEST(KvRouter, WeighsACachedBlockAgainstAHeldOne) {
  for (const auto& [scale, held, expected] : {std::tuple(1.0, 5, 0), std::tuple(1.0, 7, 1),
                                              std::tuple(2.0, 11, 0), std::tuple(2.0, 13, 1)}) {
    Bench bench({{.policy = kKv, .prefill_load_scale = scale}}, 2);
    bench.cache(0, 1, 0, 6);
    bench.router->on_tokens(bench.send_to(0, 2, held).id, 1, bench.now);
    const Decision decision = bench.send(1, 10);
    EXPECT_EQ(decision.target, expected) << scale << ' ' << held;
    EXPECT_EQ(decision.best_blocks, 6);
    EXPECT_EQ(decision.selected_blocks, expected == 0 ? 6 : 0);
  }
}

TEST(KvRouter, BooksWhatIsUncachedUntilTheFirstTokenAndSharedBlocksOnce) {
  Bench bench({{.policy = kKv}}, 1);
  bench.cache(0, 1, 0, 2);
  bench.cache(0, 1, 0, 6, Tier::kHost);
  bench.cache(0, 1, 0, 8, Tier::kStorage);
  const Decision first = bench.send(1, 10);
  const Load& load = bench.router->load(0);
  EXPECT_EQ(load.prefill_tokens, 100 - 20 - 0.75 * 40 - 0.25 * 20);
  bench.router->on_tokens(first.id, 1, bench.now);
  EXPECT_EQ(load.prefill_tokens, 0);
  bench.send(1, 12);
  EXPECT_EQ(load.blocks, 12);
  bench.end(first.id);
  EXPECT_EQ(load.blocks, 12);
  EXPECT_EQ(load.requests, 1);
}

TEST(KvRouter, OverlapEndsAtTheFirstMissingBlock) {
  Bench bench({{.policy = kKv}}, 1);
  bench.cache(0, 1, 0, 8);
  bench.cache(0, 1, 3, 4, Tier::kGpu, false);
  EXPECT_EQ(bench.send(1, 10).selected_blocks, 3);
}

TEST(KvRouter, ASharedTierCountsForEveryTarget) {
  Bench bench({{.policy = kKv}}, 2, {.shares_host = true});
  bench.cache(0, 1, 0, 2);
  bench.cache(BlockSets::kEveryone, 1, 0, 8, Tier::kHost);
  EXPECT_EQ(bench.send_to(0, 1, 10).selected_blocks, 2 + 3);
  EXPECT_EQ(bench.send_to(1, 1, 10).selected_blocks, 4);
}

TEST(KvRouter, DecayShrinksTheCreditOfABackloggedTarget) {
  // A backlog of 4 blocks costs 8 with what it holds; decay leaves 10 / (1 + 0.4) of a credit
  // of 10.
  for (const auto& [decay, expected] : {std::pair(0.0, 0), std::pair(1.0, 1)}) {
    Bench bench({{.policy = kKv, .overlap_score_credit_decay = decay}}, 2);
    bench.cache(0, 1, 0, 10);
    bench.send_to(0, 2, 4);
    EXPECT_EQ(bench.probe(1, 10), expected);
  }
}

TEST(KvRouter, TemperatureScalesWithTheSpreadOfCosts) {
  Bench bench({{.policy = kKv, .temperature = 0.5}}, 2);
  bench.cache(0, 1, 0, 3);
  EXPECT_NEAR(share_of(bench, 0, 1, 10), 1 / (1 + std::exp(-2)), 0.02);
}

TEST(KvRouter, OutputBlocksCountAndFadeWithAHint) {
  Bench bench({{.policy = kKv, .track_output_blocks = true}}, 2);
  bench.router->on_tokens(bench.send_to(0, 1, 4).id, 25, bench.now);
  EXPECT_EQ(bench.router->load(0).blocks, 6);
  Call hinted = bench.call(2, 4);
  hinted.target = 1;
  hinted.hints.output_tokens = 100;
  bench.router->on_tokens(bench.send(hinted).id, 25, bench.now);
  EXPECT_EQ(bench.router->load(1).blocks, 0.75 * 6);
}

TEST(KvRouter, AModelOfPrefillTimeDrainsTheOldestFirst) {
  Bench bench({{.policy = kKv, .prefill_load_model = config::PrefillLoadModel::kAis}}, 2,
              {.prefill_time = [](Tokens cached, Tokens prompt) {
                return from_ms(10.0 * (prompt - cached));
              }});
  bench.send_to(0, 1, 10);
  bench.send_to(0, 2, 10);
  bench.wait(1.25);
  bench.send_to(1, 3, 1);
  EXPECT_EQ(bench.router->load(0).prefill_tokens, 75);
}

TEST(Index, WithoutEventsItForgetsByTimeOrByCapacity) {
  Bench timed({{.policy = kKv, .use_kv_events = false}}, 1);
  timed.probe(1, 5);
  timed.wait(119);
  EXPECT_EQ(timed.send(1, 8).selected_blocks, 5);
  timed.wait(120);
  EXPECT_EQ(timed.send(1, 8).selected_blocks, 0);

  Bench bounded({{.policy = RouterPolicy::kCacheAware}}, 1);
  for (const std::uint64_t text : {1, 2, 1, 3}) bounded.probe(text, 40);
  EXPECT_EQ(bounded.send(2, 40).selected_blocks, 20);
}

TEST(Index, PredictingKeepsABurstOfSiblingsTogether) {
  Bench bench({{.policy = kKv, .predicted_ttl_seconds = 5}}, 8);
  const TargetId first = bench.probe(1, 10);
  for (int i = 0; i < 5; ++i) EXPECT_EQ(bench.probe(1, 10), first);
  bench.wait(5);
  EXPECT_EQ(bench.send(1, 10).best_blocks, 0);
}

TEST(Index, NamesThePeerWhoseHostHasMost) {
  Bench bench({{.policy = kKv}}, 3, {.pulls_from_peers = true});
  bench.cache(0, 1, 0, 3);
  bench.cache(1, 1, 0, 5, Tier::kHost);
  bench.cache(2, 1, 2, 7, Tier::kHost);
  EXPECT_EQ(bench.send_to(0, 1, 10).kv_source, 2);
  EXPECT_EQ(bench.send_to(2, 1, 10).kv_source, 1);
  EXPECT_EQ(bench.send_to(0, 1, 3).kv_source, kNoTarget);
}

TEST(Index, KnowsWhatIsLeftOfASessionsPrefixes) {
  Bench bench({{.policy = kKv, .enable_session_prefix_index = true}}, 2);
  const auto turn = [&](std::uint64_t session, TargetId target) {
    Call call = bench.call(1, 10);
    call.session = session;
    call.target = target;
    const Decision decision = bench.send(call);
    return std::pair(decision.session_blocks, decision.session_targets);
  };
  EXPECT_EQ(turn(7, 0), std::pair(0, 0));
  bench.router->index().apply({{bench.call(1, 10).prompt.edge, 0, 10}, 0, Tier::kGpu, true, 7});
  bench.cache(0, 1, 6, 10, Tier::kGpu, false);
  EXPECT_EQ(turn(7, 1), std::pair(0, 1));
  EXPECT_EQ(turn(7, 0), std::pair(6, 1));
  EXPECT_EQ(turn(8, 0), std::pair(0, 0));
  EXPECT_EQ(turn(8, 0), std::pair(6, 1));  // by its match
}

/// The shares of second and of last calls that stay where the call before them went.
std::pair<double, double> staying(const config::ThompsonNat& keys) {
  constexpr int kPrefixes = 400;
  Bench bench({{.policy = RouterPolicy::kThompsonNat, .thompson_nat = keys}}, 4);
  std::array<double, 3> stayed{};
  for (std::uint64_t prefix = 1; prefix <= kPrefixes; ++prefix) {
    TargetId last = kNoTarget;
    for (double& share : stayed) {
      Call call = bench.call(prefix, 1);
      call.hints = {.prefix = prefix, .total_requests = 3, .interarrival_ms = 50};
      const TargetId target = bench.probe(call);
      share += target == std::exchange(last, target) ? 1.0 / kPrefixes : 0;
    }
  }
  return {stayed[1], stayed[2]};
}

// With one call to come the stayer leads by 0.34 + 0.185, at a temperature of 0.4.
TEST(ThompsonNat, KeepsAPrefixInPlaceWhileCallsAreToComeUnlessTheirWeightRepelsIt) {
  const auto [second, last] = staying({.outstanding_work_weight = 0});
  EXPECT_NEAR(second, 1 / (1 + 3 * std::exp(-0.525 / 0.4)), 0.07);
  EXPECT_NEAR(last, 0.25, 0.07);
  EXPECT_LT(staying({}).first, 0.2);
}

TEST(ThompsonNat, RewardsAgainstAWorkersOwnBaselineAndPunishesSilence) {
  std::vector<std::string> lines;
  Bench bench({{.policy = RouterPolicy::kThompsonNat, .thompson_nat = {.traces_enabled = true}}}, 1,
              {.trace = [&](std::string_view line) { lines.emplace_back(line); }});
  for (const double seconds : {1.0, 3.0}) {
    const Decision decision = bench.send(1, 1);
    bench.wait(seconds);
    bench.end(decision.id, 10);
  }
  bench.send(1, 1);
  bench.wait(121);
  bench.send(1, 1);
  ASSERT_EQ(lines.size(), 7);
  EXPECT_THAT(lines[0], HasSubstr(R"("prob":1,"decode_cost":2,"prefill_cost":0.009765625,)"));
  EXPECT_THAT(lines[1], HasSubstr(R"("baseline_used":100,"baseline_after":100,"reward":0.5,)"));
  EXPECT_THAT(lines[3], HasSubstr(R"("baseline_used":100,"baseline_after":140,"reward":0.25,)"));
  EXPECT_THAT(lines[5],
              HasSubstr(R"("kind":"timeout","decision_id":"2","wid":0,"reward":0,"age":121)"));
}

}  // namespace
}  // namespace servecast::routing
