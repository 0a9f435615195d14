#include <gmock/gmock.h>

#include "model/load.h"
#include "model/weights.h"
#include "timing/afd_timer.h"
#include "timing/planning_timer.h"
#include "timing/vision_timer.h"

namespace servecast::timing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr std::string_view kMoe = "Qwen/Qwen3-30B-A3B";
constexpr std::string_view kVisual = "Qwen/Qwen3-VL-8B-Instruct";

model::Setup on_h200(std::string_view name) {
  model::Remarks remarks;
  model::Setup made{model::load_model(name, "", remarks), model::load_gpu("h200_sxm", "", remarks)};
  model::set_precision(made, {});
  return made;
}

std::int64_t tokens(std::string_view name, const model::Image& image) {
  return model::image_shape(on_h200(name).model, image).tokens;
}

void expect_ramps_are_exact(PassTimer& timer, PassLoad load, int passes) {
  while (passes > 0) {
    const Ramp ramp = timer.decode_ramp(load);
    for (std::int64_t i = 0; i < ramp.passes && passes > 0; ++i, --passes) {
      ASSERT_TRUE(timer.pass_time(load) == ramp.first + ramp.step * i) << load.decode_context;
      load.decode_context += load.decode_requests;
    }
  }
}

TEST(ImageTokens, QwenRoundsSidesWithHalvesToEven) {
  EXPECT_EQ(tokens(kVisual, {448, 640}), 14 * 20);
  EXPECT_EQ(tokens(kVisual, {464, 496}), 14 * 16);
}

TEST(ImageTokens, QwenScalesIntoThePixelBounds) {
  EXPECT_EQ(tokens(kVisual, {32, 32}), 64);
  EXPECT_EQ(tokens(kVisual, {8192, 8192}), 16'384);
  EXPECT_EQ(tokens(kVisual, {.height = 1080, .width = 1920, .max_pixels = 200'704}), 10 * 18);
}

TEST(ImageTokens, OtherFamiliesHaveTheirOwnRules) {
  EXPECT_EQ(tokens("google/gemma-3-4b-it", {100, 3000}), 256);
  EXPECT_EQ(tokens("google/gemma-4-26B-A4B", {448, 640}), 14 * 20);
  EXPECT_EQ(tokens("moonshotai/Kimi-K2.5", {450, 640}), 17 * 23);
  EXPECT_EQ(tokens("meta-llama/Llama-4-Scout-17B-16E-Instruct", {448, 640}), 5 * 144 + 4 + 3);
}

TEST(ImageTokens, ATextModelIsRefused) {
  EXPECT_THAT([] { tokens(kMoe, {448, 448}); }, ThrowsMessage<Error>(HasSubstr("no vision tower")));
}

TEST(VisionTimer, IsNoFasterThanItsArithmetic) {
  const model::Setup whole = on_h200(kVisual);
  const model::Setup tower = model::vision_tower(whole, 1);
  const model::ImageShape shape = model::image_shape(whole.model, {2048, 2048});
  const double patches = shape.patches;
  const double flops = 2 * model::count_parameters(tower.model).total * patches +
                       4 * patches * patches * tower.model.hidden_size * tower.model.layers;
  const double peak_ms = flops / (whole.gpu.bf16_tflops * 1e9);
  const auto batch_ms = make_vision_timer(tower, shape, 1);
  EXPECT_GT(batch_ms(1), peak_ms);
  EXPECT_LT(batch_ms(1), 3 * peak_ms);
  EXPECT_EQ(make_vision_timer(tower, shape, 4)(7), batch_ms(2));
}

TEST(AfdPass, EachOverlapHasItsCycle) {
  // Ten layers, in each of which A = 3, F = 2 and X = Y = 1.
  const auto pass_ms = [](int micro_batches, AfdOverlap overlap) {
    return afd_pass({30, 20, 20}, micro_batches, 10, overlap).sum_ms();
  };
  EXPECT_DOUBLE_EQ(pass_ms(3, AfdOverlap::kOptimistic), 7 + 3 * 29);
  EXPECT_DOUBLE_EQ(pass_ms(3, AfdOverlap::kConservative), 7 + 4 * 29);
  EXPECT_DOUBLE_EQ(pass_ms(3, AfdOverlap::kSerial), 7 + 7 * 29);
  EXPECT_DOUBLE_EQ(pass_ms(2, AfdOverlap::kOptimistic), 7 + 4 * 19);
  EXPECT_DOUBLE_EQ(pass_ms(1, AfdOverlap::kOptimistic), 70);
}

TEST(AfdTimer, RampsAreExact) {
  const auto timer = make_afd_timer(on_h200(kMoe), {.layout = {1, 2, 2, 16}});
  expect_ramps_are_exact(*timer, {.decode_requests = 7, .decode_context = 5003, .group_tokens = 30},
                         2000);
}

TEST(AfdLayout, TheTwoSidesShareTheWeights) {
  const model::Setup whole = on_h200(kMoe);
  EXPECT_DOUBLE_EQ(model::count_parameters(model::attention_side(whole, {}).model).total +
                       model::count_parameters(model::ffn_side(whole, {}).model).total,
                   model::count_parameters(whole.model).total);
}

TEST(AfdLayout, AnErrorSaysWhatWorks) {
  const auto problem = [](std::string_view name, model::AfdLayout layout, const char* text) {
    EXPECT_THAT([&] { model::check_afd_layout(on_h200(name), layout); },
                ThrowsMessage<Error>(HasSubstr(text)));
  };
  problem(kMoe, {.attention_tensor = 3}, "8 GPUs of a node. Values that work: 1, 2, 4, 8");
  problem(kMoe, {.ffn_nodes = 3, .ffn_expert = 24}, "128 experts. Values that work: 1, 2, 4, 8");
  problem("Qwen/Qwen3-8B", {.ffn_expert = 8}, "no experts. Values that work: 1");
  problem("moonshotai/Kimi-K3", {.ffn_expert = 8}, "It fits with n_f_nodes 2");
}

TEST(PlanningTimer, OverlapHidesPlanningBehindALongerPass) {
  const model::Setup setup = on_h200("Qwen/Qwen3-8B");
  const PassLoad load{.decode_requests = 50, .decode_context = 5000, .group_tokens = 50};
  const FineDuration device = make_fitted_timer(setup)->pass_time(load);
  const Duration planning = from_ms(to_ms(device) + 0.5);
  const auto added = with_planning(make_fitted_timer(setup), planning, false);
  const auto hidden = with_planning(make_fitted_timer(setup), planning, true);
  EXPECT_TRUE(added->pass_time(load) == device + planning);
  EXPECT_TRUE(hidden->pass_time(load) == planning);
  expect_ramps_are_exact(*added, load, 2000);
  expect_ramps_are_exact(*hidden, load, 2000);
}

}  // namespace
}  // namespace servecast::timing
