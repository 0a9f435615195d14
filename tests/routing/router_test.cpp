#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "routing/bench.h"

namespace servecast::routing {
namespace {

using config::RouterPolicy;
using config::RouterQueue;
using config::RouterQueuePolicy;
using ::testing::ElementsAre;
using workload::Reason;
using workload::RequestId;
using Verdict = Decision::Verdict;

/// Targets take one prefill at a time.
Settings queueing(RouterQueue queue) {
  queue.prefill_busy_threshold_frac = 0;
  return {{.policy = RouterPolicy::kKvRouter, .queue = std::move(queue)}};
}

/// Ends `running`, and each that takes its place, and lists those.
std::vector<RequestId> serve(Bench& bench, RequestId running) {
  std::vector<RequestId> order;
  for (;; order.push_back(running)) {
    bench.end(running);
    const std::vector<Decision> news = bench.news();
    if (news.empty()) return order;
    EXPECT_EQ(news.size(), 1);
    running = news.front().id;
  }
}

TEST(Queue, EachPolicyHasItsOrder) {
  const auto order = [](RouterQueuePolicy policy) {
    Settings settings = queueing({.queue_policy = policy});
    settings.classes = {{}, {0, 9000}, {0, 500}};
    Bench bench(settings, 1);
    bench.send(0, 1);
    const auto arrive = [&](int blocks, int priority, std::uint32_t strict, std::uint16_t named) {
      bench.wait(1);
      Call call = bench.call(blocks, blocks);
      call.priority = priority;
      call.strict_priority = strict;
      call.policy_class = named;
      EXPECT_EQ(bench.send(call).verdict, Verdict::kQueued);
    };
    arrive(3, 0, 0, 0);
    arrive(2, -5, 0, 1);
    arrive(9, 0, 1, 0);
    arrive(5, 0, 0, 2);
    arrive(7, 2, 0, 1);
    return serve(bench, 0);
  };
  EXPECT_THAT(order(RouterQueuePolicy::kFcfs), ElementsAre(3, 1, 2, 5, 4));
  EXPECT_THAT(order(RouterQueuePolicy::kLcfs), ElementsAre(3, 5, 4, 2, 1));
  EXPECT_THAT(order(RouterQueuePolicy::kWspt), ElementsAre(3, 2, 5, 1, 4));
  EXPECT_THAT(order(RouterQueuePolicy::kEdf), ElementsAre(4, 2, 5, 1, 3));
}

TEST(Queue, ClassesShareTokensByTheirQuanta) {
  // Quanta below a request's work take several rounds, and must come to the same.
  for (const std::int64_t quantum : {20, 1}) {
    Settings settings = queueing({});
    settings.keys.policy_classes = {{"a", 3 * quantum}, {"b", quantum}};
    settings.classes = {{0}, {1}};
    Bench bench(settings, 1);
    bench.send(0, 1);
    for (int i = 1; i <= 80; ++i) {
      Call call = bench.call(i, 2);
      call.policy_class = i % 2;
      bench.send(call);
    }
    std::vector<RequestId> order = serve(bench, 0);
    ASSERT_EQ(order.size(), 80);
    order.resize(40);
    EXPECT_EQ(std::ranges::count_if(order, [](RequestId id) { return id % 2 == 0; }), 30);
  }
}

TEST(Queue, ShedsAtItsLimitsAndAtDeadlines) {
  Bench bench(queueing({.queue_policy = RouterQueuePolicy::kEdf,
                        .slo_ttft_ms = 2000,
                        .controlled_delay = true,
                        .raw_isl_token_queue_limit_per_worker = 15}),
              2);
  for (const Verdict verdict :
       {Verdict::kPlaced, Verdict::kPlaced, Verdict::kQueued, Verdict::kQueued})
    EXPECT_EQ(bench.send(bench.call(bench.router->waiting() + 1, 2)).verdict, verdict);
  EXPECT_EQ(bench.send(5, 1).reason, Reason::kQueueFull);
  EXPECT_TRUE(bench.router->withdraw(2));
  EXPECT_TRUE(bench.news().empty());
  bench.now = bench.router->next_timer();
  EXPECT_EQ(to_ms(bench.now), 2000);
  const std::vector<Decision> news = bench.news();
  ASSERT_EQ(news.size(), 1);
  EXPECT_EQ(news.front().id, 3);
  EXPECT_EQ(news.front().reason, Reason::kOverdue);
}

TEST(Router, LeavesOutOverloadedTargetsAndShedsIfAllAre) {
  Bench bench({{.active_decode_blocks_threshold = 0.5}}, 2);
  bench.send(1, 51);
  EXPECT_EQ(bench.send(2, 50).target, 1);
  EXPECT_EQ(bench.send(3, 1).target, 1);
  EXPECT_EQ(bench.send(4, 1).reason, Reason::kOverloaded);
}

Call turn_of(Bench& bench, std::uint64_t session) {
  Call call = bench.call(session, 1);
  call.session = session;
  return call;
}

TEST(Affinity, HardWaitsForItsTargetWithoutHoldingOthersUpAndSoftMoves) {
  for (const auto mode : {config::AffinityMode::kHard, config::AffinityMode::kSoft}) {
    Settings settings = queueing({});
    settings.keys.session_affinity = {.ttl_seconds = 10, .mode = mode};
    Bench bench(settings, 3);
    const Decision first = bench.send(turn_of(bench, 1));
    const Decision second = bench.send(turn_of(bench, 1));
    EXPECT_EQ(bench.send(turn_of(bench, 2)).verdict, Verdict::kPlaced);
    if (mode == config::AffinityMode::kSoft) {
      EXPECT_EQ(bench.probe(turn_of(bench, 1)), kNoTarget);  // all are busy
      EXPECT_NE(second.target, first.target);
      continue;
    }
    EXPECT_EQ(second.verdict, Verdict::kQueued);
    bench.end(first.id);
    EXPECT_EQ(bench.news().at(0).target, first.target);
  }
}

TEST(Affinity, ExpiresOnlyWhileIdleAndHasALimit) {
  Bench bench({{.session_affinity = {.ttl_seconds = 10, .max_sessions = 1}}}, 4);
  const Decision first = bench.send(turn_of(bench, 1));
  bench.wait(60);
  EXPECT_EQ(bench.send(turn_of(bench, 2)).reason, Reason::kTooManySessions);
  bench.end(first.id);
  bench.wait(9);
  EXPECT_EQ(bench.probe(turn_of(bench, 1)), 0);
  bench.wait(10);
  EXPECT_EQ(bench.probe(turn_of(bench, 1)), 1);
}

TEST(Affinity, SiblingsShareABindingApartFromTheirParent) {
  Bench bench({{.session_affinity = {.ttl_seconds = 10}}}, 4);
  std::vector<TargetId> targets;
  for (const std::uint64_t session : {1, 2, 3, 1}) {
    Call call = turn_of(bench, session);
    call.sibling_group = session > 1 ? 1 : 0;
    targets.push_back(bench.probe(call));
  }
  EXPECT_THAT(targets, ElementsAre(0, 1, 1, 0));
}

TEST(Router, ALostTargetLosesItsCacheAndItsRequestsGoElsewhere) {
  Bench bench({{.policy = RouterPolicy::kKvRouter, .session_affinity = {.ttl_seconds = 10}}}, 2);
  bench.cache(0, 1, 0, 1);
  Call call = turn_of(bench, 1);
  EXPECT_EQ(bench.send(call).target, 0);
  bench.router->lose(0, bench.now);
  bench.router->close(1);
  call.is_retry = true;
  call.failed_on = 0;
  EXPECT_EQ(bench.send(call).verdict, Verdict::kQueued);
  bench.router->open(0, Bench::kTarget);
  bench.router->open(2, Bench::kTarget);
  const Decision again = bench.news().at(0);
  EXPECT_EQ(again.target, 2);
  EXPECT_EQ(again.best_blocks, 0);
  EXPECT_EQ(bench.router->load(0).requests, 0);
}

/// Holds each request back for a second, but for the second.
class Patient final : public Policy {
 public:
  Choice choose(const Call& call, const View& view) override {
    const Time due = call.arrival + std::chrono::seconds(1);
    return call.id == 1 || view.now >= due ? Choice{0} : Choice::hold(due);
  }
};

TEST(Router, APolicyMayHoldARequestWhileOthersPass) {
  Bench bench(
      {{.policy = RouterPolicy::kRandom}}, 1, {},
      [](const Context&) -> std::unique_ptr<Policy> { return std::make_unique<Patient>(); });
  EXPECT_EQ(bench.send(1, 1).verdict, Verdict::kQueued);
  bench.send(2, 1);
  EXPECT_EQ(bench.news().at(0).id, 1);
  bench.now = bench.router->next_timer();
  EXPECT_EQ(to_ms(bench.now), 1000);
  EXPECT_EQ(bench.news().at(0).id, 0);
  EXPECT_EQ(bench.router->next_timer(), kNever);
}

// Whatever a router remembers of a prompt keeps its edge, and no request here ever ends.
TEST(Router, ForgetsEndlessPromptsAndSessions) {
  for (const RouterPolicy policy :
       {RouterPolicy::kCacheAware, RouterPolicy::kKvRouter, RouterPolicy::kThompsonNat}) {
    Bench bench({{.policy = policy,
                  .predicted_ttl_seconds = 5,
                  .enable_session_prefix_index = true,
                  .session_affinity = {.ttl_seconds = 100, .max_sessions = 500}}},
                2);
    std::size_t most_edges = 0;
    for (std::uint64_t session = 1; session <= 3000; ++session) {
      const Call call = turn_of(bench, session);
      ASSERT_EQ(bench.send(call).verdict, Verdict::kPlaced);
      bench.tree.release(call.prompt.edge);
      bench.wait(10);
      most_edges = std::max(most_edges, bench.tree.size());
    }
    EXPECT_LT(most_edges, 420);  // an hour of them, and a sweep's delay
    bench.router.reset();
    EXPECT_EQ(bench.tree.size(), 0);
  }
}

}  // namespace
}  // namespace servecast::routing
