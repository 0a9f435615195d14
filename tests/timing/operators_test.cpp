#include <gtest/gtest.h>

#include <cmath>

#include "model/catalogue.h"
#include "model/load.h"
#include "timing/operators/estimator.h"
#include "timing/operators/model.h"
#include "timing/operators/tally.h"

// The speed of light needs no tables; tests/e2e/test_operator_timing.py has measured ones.
namespace servecast::timing {
namespace {

std::shared_ptr<const OperatorModel> ideal(std::string_view name, model::Layout layout = {},
                                           model::Drafter drafter = {}) {
  model::Remarks remarks;
  model::Setup served{model::load_model(name, "", remarks), model::load_gpu("h200", "", remarks),
                      Backend::kVllm, layout, std::move(drafter)};
  model::set_precision(served, {});
  return std::make_shared<OperatorModel>(served, TableSettings{TableSettings::Mode::kSol});
}

PassLoad steady(std::int64_t requests, std::int64_t context) {
  return {.decode_requests = requests, .decode_context = context, .group_tokens = requests};
}

double operator_ms(const std::shared_ptr<const OperatorModel>& model, const PassLoad& load,
                   std::string_view name) {
  double ms = 0;
  for (const PassTerm& term : explain_pass({model}, load))
    if (term.name == name) ms += term.ms;
  return ms;
}

TEST(Lattice, HasTheStepAfterEachMultipleOfATile) {
  const auto tiles = [](const Size& size) { return std::ceil(size.count / 128) + size.count; };
  const Lattice lattice({{.bits = 4, .doublings = 12, .has_steps = true}}, tiles);
  for (int tokens = 1; tokens <= 4096; ++tokens)
    ASSERT_NEAR(lattice.at({1.0 * tokens}), tiles({1.0 * tokens}), 1e-9) << tokens;
}

TEST(Lattice, IsExactForAProductOfSizesEvenPastItsEnds) {
  const auto product = [](const Size& size) {
    return size.count * size.length * (1 + size.prefix);
  };
  const Lattice lattice(
      {{.doublings = 4}, {.bits = 2, .doublings = 6}, {.doublings = 3, .unit = 128}}, product);
  for (const Size size : {Size{3, 37.5, 200}, Size{100, 1000, 5000}})
    EXPECT_NEAR(lattice.at(size) / product(size), 1, 1e-9);
}

TEST(OperatorTimer, RampsEqualSinglePassesToTheLastBit) {
  for (const Blend blend : {Blend{}, Blend{0.3, 0.6}}) {
    const OperatorTiming timing{ideal("openai/gpt-oss-120b"), blend};
    const auto skipping = make_operator_timer(timing);
    for (const std::int64_t context : {7, 7 * 120 + 3, 7 * 1000, 7 * 5000 + 6}) {
      const Ramp ramp = skipping->decode_ramp(steady(7, context));
      ASSERT_GT(ramp.passes, 1);
      for (const std::int64_t pass : {std::int64_t{0}, ramp.passes / 2, ramp.passes - 1})
        EXPECT_TRUE(make_operator_timer(timing)->pass_time(steady(7, context + 7 * pass)) ==
                    ramp.first + ramp.step * pass);
    }
  }
}

TEST(OperatorTally, CountsSkippedPassesAsSteppedOnes) {
  const auto model = ideal("openai/gpt-oss-120b");
  const auto timer = make_operator_timer({model});
  double stepped_ms = 0;
  for (int pass = 0; pass <= 900; ++pass)
    stepped_ms += to_ms(timer->pass_time(steady(5, 52 + 5 * pass)));
  OperatorTally tally(model);
  tally.add(steady(5, 52 + 5 * 900), 900);
  double tallied_ms = 0;
  for (const OperatorTime& time : tally.totals()) tallied_ms += time.cost.ms;
  EXPECT_NEAR(tallied_ms / stepped_ms, 1, 1e-6);
}

TEST(Operators, OfEveryKnownModelAddUpToTheirPass) {
  PassLoad mixed = steady(9, 27000);
  mixed.add_chunk(4096, 5000);
  mixed.add_chunk(0, 300);
  for (const std::string_view name : model::model_names()) {
    const OperatorTiming timing{ideal(name)};
    double sum_ms = 0;
    for (const PassTerm& term : explain_pass(timing, mixed)) sum_ms += term.ms;
    EXPECT_GT(sum_ms, 0) << name;
    EXPECT_NEAR(sum_ms / to_ms(make_operator_timer(timing)->pass_time(mixed)), 1, 1e-6) << name;
  }
}

TEST(Operators, ReadACacheOnceForAllDrafts) {
  PassLoad drafting = steady(8, 65536);
  const double plain_ms = operator_ms(ideal("Qwen/Qwen3-32B"), drafting, "attention");
  drafting.draft_tokens = 24;
  const auto model =
      ideal("Qwen/Qwen3-32B", {}, {.kind = model::Drafter::Kind::kNgram, .drafts = 3});
  EXPECT_NEAR(operator_ms(model, drafting, "attention") / plain_ms, 1, 0.02);
}

TEST(Operators, OfDeepSeekHaveItsDenseLayersAndTwoAllReducesALayer) {
  const auto model = ideal("deepseek-ai/DeepSeek-R1", {.tensor = 8, .moe_tensor = 8});
  PassLoad load;
  load.add_chunk(0, 1024);
  const double one_ms = 2 * 2 * 1024 * 7168 * 7 / 8.0 / 450e6;
  for (const std::string_view name : {"dense_attn_ar", "dense_ffn_ar"})
    EXPECT_NEAR(operator_ms(model, load, name), 3 * one_ms, 1e-9);
  for (const std::string_view name : {"moe_pre_dispatch", "moe_post_dispatch"})
    EXPECT_NEAR(operator_ms(model, load, name), 58 * one_ms, 1e-9);
}

}  // namespace
}  // namespace servecast::timing
