#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/random.h"
#include "model/load.h"
#include "report/causes.h"
#include "report/random_fleet.h"
#include "report/random_scenario.h"
#include "report/record_run.h"
#include "report/ttft_stages.h"
#include "report/twins.h"
#include "timing/afd_timer.h"
#include "timing/planning_timer.h"
#include "workload/images.h"

namespace servecast::report {
namespace {

/// Adds stages, images and timers to a random scenario. Times often coincide with its passes'.
class StagedScenario {
 public:
  explicit StagedScenario(std::uint64_t seed)
      : scenario_(testing::draw_scenario(seed)), dice_(seed, "stages") {
    add_host_costs();
    if (chance(0.5)) add_images();
    vary_timer(scenario_.deployment.serving);
  }

  void add_fleet(std::uint64_t seed) { scenario_ = testing::with_random_fleet(scenario_, seed); }

  RunRecord run(bool fast_forward) {
    scenario_.deployment.machinery.fast_forward = fast_forward;
    workload::PrefixTree tree;
    auto workload = workload::make_workload(scenario_.traffic, tree);
    if (image_tokens_ > 0)
      workload = workload::with_images(std::move(workload), image_tokens_, tree);
    RunRecord record = record_run(scenario_.deployment, tree, *workload, {.cap = scenario_.cap});
    EXPECT_TRUE(scenario_.cap != kNever || tree.size() == 0) << "prompts outlive the run";
    return record;
  }

  void expect_exact_causes(ByCause<Duration>& totals) const {
    testing::expect_exact_causes(scenario_, totals, image_tokens_);
  }

 private:
  bool chance(double probability) { return dice_.uniform() < probability; }
  template <typename T>
  T one_of(std::initializer_list<T> options) {
    return options.begin()[dice_.below(options.size())];
  }

  cluster::StageSettings draw_stage() {
    const double base_ms = one_of({0.0, 5.0, 10.0, 1.37});
    const double each_ms = one_of({0.0, 0.0, 1.0});
    cluster::StageSettings stage{.servers = one_of({1, 2}), .service_ms = [=](std::int64_t size) {
                                   return base_ms + each_ms * size;
                                 }};
    if (stage.servers == 2 && chance(0.5)) stage.slowdown = {1, 1.7};
    return stage;
  }

  void add_host_costs() {
    cluster::HostSettings& host = scenario_.deployment.first().host;
    if (chance(0.4)) host.tokenizers = draw_stage();
    while (chance(0.3)) host.frontend.push_back(draw_stage());
    host.reports_stages = chance(0.7);
    if (chance(0.5)) {
      scenario_.deployment.serving.host.detokenizers = {
          one_of({1, 2}), one_of({0.0, 3.2, 10.0, 12.0}), one_of({0.0, 0.1, 5.0})};
    }
  }

  void add_images() {
    const cluster::ImageSettings images{
        .count = one_of({1, 3}),
        .tokens = one_of({1, 5}),
        .pool = one_of({0, 4}),
        .cached = one_of({0, 2, 100}),
        .encode_ms = [](std::int64_t count) { return 5.0 * count; }};
    image_tokens_ = images.count * images.tokens;
    if (chance(0.5)) {
      scenario_.deployment.first().images = images;
      return;
    }
    cluster::EncoderSettings encoders{.replicas = one_of({1, 2}),
                                      .images = images,
                                      .batch = one_of({1, 4}),
                                      .duty = one_of({1.0, 0.9}),
                                      .transfer_ms = one_of({0.0, 5.0})};
    if (chance(0.5)) encoders.preprocessing = {draw_stage()};
    scenario_.deployment.encoders = encoders;
  }

  void vary_timer(cluster::PoolSettings& pool) {
    if (chance(0.2)) {
      model::Remarks remarks;
      const model::Setup setup{model::load_model("Qwen/Qwen3-30B-A3B", "", remarks),
                               model::load_gpu("h200_sxm", "", remarks)};
      pool.make_timer = [setup] { return timing::make_afd_timer(setup, {.layout = {1, 1, 4, 8}}); };
    }
    if (!chance(0.3)) return;
    pool.make_timer = [device = pool.make_timer, planning = from_ms(one_of({3.3, 10.0})),
                       overlaps = pool.engine.overlap] {
      return timing::with_planning(device(), planning, overlaps);
    };
  }

  testing::RandomScenario scenario_;
  RandomStream dice_;
  Tokens image_tokens_ = 0;
};

void expect_same(const RunRecord& fast, const RunRecord& plain) {
  EXPECT_TRUE(fast.requests == plain.requests);
  EXPECT_TRUE(fast.handoffs == plain.handoffs);
  EXPECT_TRUE(fast.stages == plain.stages);
  EXPECT_TRUE(fast.setbacks == plain.setbacks);
  EXPECT_EQ(fast.itl_ms.count, plain.itl_ms.count);
  EXPECT_EQ(fast.itl_ms.percentiles, plain.itl_ms.percentiles);
  EXPECT_NEAR(fast.itl_ms.mean, plain.itl_ms.mean, 1e-10 * plain.itl_ms.mean);
}

void expect_stages_in_order(const RunRecord& record) {
  for (const TtftStage& stage : ttft_stages(record)) EXPECT_GE(stage.mean_ms, 0) << stage.name;
  for (std::size_t id = 0; id < record.stages.size(); ++id) {
    const RequestRecord& request = record.requests[id];
    const StageRecord& stages = record.stages[id];
    if (!request.completed()) continue;
    std::vector<Time> times = {request.arrival,           stages.encoder_ready,
                               stages.tokenized,          stages.frontend_ready,
                               stages.scheduler_received, request.first_admission,
                               stages.first_token_made,   request.first_token,
                               request.last_token,        request.end};
    std::erase(times, kNever);
    EXPECT_TRUE(std::ranges::is_sorted(times)) << "request " << id;
  }
}

TEST(RandomScenarios, WithStagesTheFastPathEqualsItsPlainTwin) {
  constexpr std::uint64_t kScenarios = 1000;
  for (std::uint64_t seed = 0; seed < kScenarios && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    StagedScenario scenario(seed);
    const RunRecord fast = scenario.run(true);
    expect_same(fast, scenario.run(false));
    expect_stages_in_order(fast);
  }
}

TEST(RandomScenarios, StagesComeAndGoWithTheirWorkers) {
  ByCause<Duration> totals;
  testing::for_each_seed(100, [&](std::uint64_t seed) {
    StagedScenario scenario(seed);
    scenario.add_fleet(seed);
    const RunRecord fast = scenario.run(true);
    expect_same(fast, scenario.run(false));
    for (const TtftStage& stage : ttft_stages(fast)) EXPECT_GE(stage.mean_ms, 0) << stage.name;
    scenario.expect_exact_causes(totals);
  });
  EXPECT_GT(totals[Cause::kFault], Duration{});
}

TEST(RandomScenarios, CausesSumToEachLatencyWithStages) {
  ByCause<Duration> totals;
  testing::for_each_seed(
      300, [&](std::uint64_t seed) { StagedScenario(seed).expect_exact_causes(totals); });
  EXPECT_GT(totals[Cause::kHost], Duration{});
}

}  // namespace
}  // namespace servecast::report
