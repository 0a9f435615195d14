#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "base/distribution.h"
#include "workload/traffic.h"

namespace servecast::workload {
namespace {

using Shape = Lengths::Shape;

constexpr std::int64_t kCount = 20'000;

std::vector<Request> send(const Traffic& traffic) {
  PrefixTree tree;
  const auto workload = make_workload(traffic, tree);
  std::vector<Request> requests;
  while (workload->next_arrival() != kNever) {
    const Request& request = requests.emplace_back(workload->take_arrival());
    workload->on_outcome({request.id, request.session, request.arrival, Status::kCompleted,
                          Reason::kNone, request.output_tokens});
  }
  return requests;
}

Distribution draws_of(const Lengths& lengths) {
  std::vector<double> draws(kCount);
  for (std::uint64_t i = 0; i < draws.size(); ++i) draws[i] = lengths.draw({1, "test", i});
  return servecast::describe(draws);
}

TEST(Lengths, EachShapeHasItsMeanSpreadAndMedian) {
  struct Expected {
    Lengths lengths;
    double stddev;
    double median;
  };
  for (const auto& [lengths, stddev, median] : std::vector<Expected>{
           {{Shape::kNormal, 1000, 200, 1, 100'000}, 200, 1000},
           {{Shape::kLognormal, 1000, 750, 1, 100'000}, 750, 800},
           {{Shape::kExponential, 1000, 0, 1, 100'000}, 1000, 1000 * std::numbers::ln2},
           {{Shape::kUniform, 1000, 0, 500, 1500}, 1000 / std::sqrt(12), 1000}}) {
    const Distribution drawn = draws_of(lengths);
    EXPECT_NEAR(drawn.mean, 1000, 25);
    EXPECT_NEAR(drawn.std, stddev, 0.05 * stddev);
    EXPECT_NEAR(drawn.median(), median, 25);
  }
}

TEST(Lengths, DrawsReachTheirBoundsAndStayWithin) {
  for (const Shape shape :
       {Shape::kNormal, Shape::kLognormal, Shape::kExponential, Shape::kUniform}) {
    const Distribution drawn = draws_of({shape, 100, 50, 90, 110});
    EXPECT_EQ(drawn.min, 90);
    EXPECT_EQ(drawn.max, 110);
  }
}

TEST(Loads, GammaHasItsRateAndItsBurstiness) {
  for (const double cv : {0.3, 1.0, 3.0}) {
    const auto requests = send({SyntheticRequests{.count = kCount}, Gamma{50, cv}});
    std::vector<double> gaps_ms;
    for (std::size_t i = 1; i < requests.size(); ++i)
      gaps_ms.push_back(to_ms(requests[i].arrival) - to_ms(requests[i - 1].arrival));
    const Distribution gaps = servecast::describe(gaps_ms);
    EXPECT_NEAR(gaps.mean, 20, 0.6 * cv);
    EXPECT_NEAR(gaps.std / gaps.mean, cv, 0.05 * cv);
  }
}

TEST(Loads, ArrivalsFollowTheAreaUnderTheSchedule) {
  // Steady, a ramp to three times the rate, a pause, and then half the rate for good.
  const std::vector<RatePoint> schedule{{1000, 1}, {3000, 3}, {3000, 0}, {5000, 0}, {5000, 0.5}};
  const auto requests = send({SyntheticRequests{.count = 1000}, ConstantRate{100}, schedule});
  const auto before = [&](double ms) {
    return std::ranges::count_if(requests, [&](auto& one) { return to_ms(one.arrival) < ms; });
  };
  EXPECT_EQ(before(1000), 100);
  EXPECT_EQ(before(2000), 250);
  EXPECT_EQ(before(3000), 500);
  EXPECT_EQ(before(5000), 500);
  EXPECT_EQ(before(7000), 600);
}

Mix two_classes() {
  return {.classes = {{"chat", 3, 7, {Shape::kUniform, 15, 0, 10, 20}, Lengths::fixed(2)},
                      {"batch", 1, -1, Lengths::fixed(500), Lengths::fixed(9)}}};
}

TEST(Classes, HaveTheirShareLengthsAndPriority) {
  double chats = 0;
  for (const Request& request :
       send({SyntheticRequests{.count = kCount, .mix = two_classes()}, ConstantRate{1}})) {
    const bool is_chat = request.policy_class == 1;
    chats += is_chat ? 1 : 0;
    ASSERT_EQ(request.priority, is_chat ? 7 : -1);
    ASSERT_EQ(request.output_tokens, is_chat ? 2 : 9);
    ASSERT_EQ(request.prompt_tokens <= 20, is_chat);
  }
  EXPECT_NEAR(chats / kCount, 0.75, 0.01);
}

TEST(Classes, TheLoadChangesNeitherClassesNorLengths) {
  const auto said = [](const Load& load) {
    std::vector<std::vector<Tokens>> prompts(50);
    for (const Request& request :
         send({SyntheticSessions{
                   .turns = 3, .inter_turn_delay_ms = 900, .count = 50, .mix = two_classes()},
               load}))
      prompts[request.session].push_back(request.prompt_tokens);
    return prompts;
  };
  EXPECT_EQ(said(Concurrency{1}), said(Gamma{20, 2, 7}));
}

}  // namespace
}  // namespace servecast::workload
