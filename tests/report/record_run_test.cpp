#include "report/record_run.h"

#include <gtest/gtest.h>

#include <set>

#include "report/twins.h"
#include "timing/simple_timers.h"

namespace servecast::report {
namespace {

using testing::RandomScenario;

using testing::run;

// The cluster itself checks that each request ends once and that blocks are conserved.
TEST(RandomScenarios, FastPathEqualsItsPlainTwin) {
  std::size_t setbacks = 0;
  const std::uint64_t count = testing::for_each_seed(1500, [&](std::uint64_t seed) {
    setbacks += testing::expect_equal_twins(testing::draw_scenario(seed)).setbacks.size();
  });
  EXPECT_GE(setbacks, count / 2) << "the scenarios no longer put caches under pressure";
}

RandomScenario poisson_queue(std::int32_t slots, double requests_per_second) {
  return {
      .deployment = {.serving = {.engine = {.max_sequences = slots, .blocks = 10'000},
                                 .make_timer = [] { return timing::make_fixed_timer(20, 10); }}},
      .traffic = {workload::SyntheticRequests{100, 9, 0, 60'000},
                  workload::Poisson{requests_per_second}},
  };
}

TEST(QueueingTheory, OneSlotWaitsAsMD1) {
  constexpr double kServiceMs = 100;  // a prefill and eight decodes
  for (const double load : {0.3, 0.7}) {
    const RunRecord record = run(poisson_queue(1, load * 1000 / kServiceMs));
    double wait_ms = 0;
    for (const RequestRecord& request : record.requests)
      wait_ms += to_ms(request.first_admission - request.arrival) / record.requests.size();
    const double pollaczek_khinchine_ms = load * kServiceMs / (2 * (1 - load));
    EXPECT_NEAR(wait_ms, pollaczek_khinchine_ms, 0.04 * pollaczek_khinchine_ms);
  }
}

TEST(QueueingTheory, LittlesLawHolds) {
  constexpr double kRate = 30;
  const RunRecord record = run(poisson_queue(8, kRate));
  // Poisson arrivals see time averages, so count whom each finds in the system.
  std::multiset<Time> ends;
  double found = 0;
  double stay_s = 0;
  for (const RequestRecord& request : record.requests) {
    ends.erase(ends.begin(), ends.upper_bound(request.arrival));
    found += ends.size();
    ends.insert(request.end);
    stay_s += to_ms(request.end - request.arrival) / 1000;
  }
  EXPECT_NEAR(found / (kRate * stay_s), 1, 0.02);
}

}  // namespace
}  // namespace servecast::report
