#include <gtest/gtest.h>

#include <cmath>

#include "routing/bench.h"
#include "routing/thompson/beliefs.h"

namespace servecast::routing {
namespace {

constexpr config::RouterPolicy kThompsonPolicy = config::RouterPolicy::kThompson;

/// Targets that take 1 ms for a token of prompt and 10 for one of output, times `slowdown` on the
/// first. Requests come one at a time, so only what was learnt tells them apart.
struct TimedBench : Bench {
  TimedBench() : Bench({{.policy = kThompsonPolicy}}, 4) {}

  TargetId serve(const Call& sent) {
    const Decision decision = send(sent);
    const double pace = decision.target == 0 ? slowdown : 1;
    if (decision.target == 0 && fails) {
      router->on_end(decision.id, Fate::kFailed, 0, now);
      return 0;
    }
    wait(pace * sent.prompt.length / 1000);
    if (streams) router->on_tokens(decision.id, 1, now);
    wait(pace * 0.2);
    end(decision.id, 21);
    return decision.target;
  }
  double share_of_first(int requests) {
    int count = 0;
    for (int i = 0; i < requests; ++i) count += serve(call(++text, 1 + i % 7)) == 0 ? 1 : 0;
    return static_cast<double>(count) / requests;
  }

  double slowdown = 1;
  bool streams = true;
  bool fails = false;
  std::uint64_t text = 100;
};

TEST(Thompson, ShunsATargetWhileItIsSlowAndNoLonger) {
  for (const bool streams : {true, false}) {
    TimedBench bench;
    bench.streams = streams;
    EXPECT_NEAR(bench.share_of_first(200), 0.25, 0.1);
    bench.slowdown = 3;
    bench.share_of_first(100);
    EXPECT_LT(bench.share_of_first(1000), 0.04);
    EXPECT_LT(bench.router->learning().value_or(Learning{}).arms.at(0).reward, 0.45);
    bench.slowdown = 1;
    bench.share_of_first(1500);
    EXPECT_GT(bench.share_of_first(500), 0.12);
  }
}

TEST(Thompson, SendsLittleToATargetThatFailsAtOnceAndTriesItAgain) {
  TimedBench bench;
  bench.fails = true;
  EXPECT_LT(bench.share_of_first(500), 0.05);
  bench.fails = false;
  bench.share_of_first(100);
  EXPECT_GT(bench.share_of_first(300), 0.12);
}

TEST(Thompson, WaitsForAPrefixOnlyIfThatIsQuickerThanPrefillingItAgain) {
  for (const auto& [blocks_ahead, stays] : {std::pair(1, true), std::pair(90, false)}) {
    TimedBench bench;
    bench.share_of_first(100);
    bench.cache(2, 1, 0, 20);
    bench.send_to(2, 2, blocks_ahead);
    bench.wait(0.001);
    EXPECT_EQ(bench.send(1, 21).target == 2, stays);
    const Learning learning = bench.router->learning().value_or(Learning{});
    EXPECT_EQ(std::pair(learning.sticky == 1, learning.switched == 1), std::pair(stays, !stays));
  }
}

TEST(Thompson, LeavesAPrefixOnASlowTargetOnlyIfManyCallsAreToCome) {
  for (const int reuse_budget : {0, 16}) {
    TimedBench bench;
    bench.slowdown = 3;
    bench.share_of_first(100);
    bench.cache(0, 1, 0, 40);
    Call next = bench.call(1, 41);
    next.hints.reuse_budget = reuse_budget;
    EXPECT_EQ(bench.send(next).target == 0, reuse_budget == 0);
  }
}

TEST(Thompson, LetsAShortPromptPassOneThatWouldOnlyQueue) {
  TimedBench bench;
  bench.share_of_first(100);
  bench.send_to(1, 1, 35);
  const Decision longer = bench.send_to(1, 2, 30);
  const Decision shorter = bench.send_to(1, 3, 28);
  EXPECT_EQ(longer.verdict, Decision::Verdict::kQueued);
  std::vector<Decision> placed = bench.news();
  while (bench.router->waiting() > 0) {
    bench.now = bench.router->next_timer();
    for (const Decision& decision : bench.news()) placed.push_back(decision);
  }
  ASSERT_EQ(placed.size(), 2);
  EXPECT_EQ(placed.front().id, shorter.id);
}

TEST(Thompson, LeavesWaitingToAQueueThatWasSetUp) {
  Bench bench({{.policy = kThompsonPolicy, .queue = {.prefill_busy_threshold_frac = 100}}}, 1);
  for (const int blocks : {35, 30, 28})
    EXPECT_EQ(bench.send(blocks, blocks).verdict, Decision::Verdict::kPlaced);
}

TEST(Thompson, TrustsAnOutputHintAsFarAsItHasComeTrue) {
  for (const bool is_telling : {true, false}) {
    thompson::Beliefs beliefs(Stage::kDecode, RandomStream(1, "paces"));
    beliefs.on_target(0);
    for (workload::RequestId id = 0; id < 2000; ++id) {
      const Tokens hinted = id % 2 == 0 ? 200 : 600;
      const Call call{.id = id, .hints = {.output_tokens = hinted}};
      beliefs.on_placed(call, {}, 0, {});
      beliefs.on_end({.call = call, .generated = is_telling ? hinted / 2 : 200}, Fate::kCompleted,
                     0);
    }
    EXPECT_NEAR(beliefs.output_of({.output_tokens = 600}), is_telling ? 300 : 200, 10);
  }
}

TEST(ThompsonRegression, FindsWeightsWhateverTheScaleOfItsGuessAndNoneIsNegative) {
  thompson::Regression regression({1000, 1000, 1000});
  RandomStream random(1, "terms");
  for (int i = 0; i < 500; ++i) {
    const thompson::Terms terms = {1, 10 * random.uniform(), random.uniform()};
    const double outcome = 5 + 2 * terms[1] - 0.1 * terms[2];
    regression.learn(terms, outcome, outcome);
  }
  EXPECT_NEAR(regression.weights()[1], 2, 0.05);
  EXPECT_GE(regression.weights()[2], 0);
  EXPECT_NEAR(regression.predict({1, 5, 0.5}), 14.95, 0.1);
}

}  // namespace
}  // namespace servecast::routing
