#include <gmock/gmock.h>

#include "model/layout.h"
#include "model/load.h"
#include "model/scratch.h"

namespace servecast::model {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

Setup setup(std::string_view model, std::string_view gpu, Layout layout = {},
            Backend backend = Backend::kVllm,
            const QuantModes& modes = {.kv_inference = KvInference::kFromWeights}) {
  Remarks remarks;
  Setup made{load_model(model, "", remarks), load_gpu(gpu, "", remarks), backend, layout};
  set_precision(made, modes);
  return made;
}

/// The expected figures are AISimulate's, plus the output head where it leaves that out.
void expect_memory(const Memory& memory, double weights, double kv_bytes, double tokens) {
  EXPECT_NEAR(memory.weights_bytes, weights, weights * 1e-3);
  EXPECT_NEAR(memory.kv_bytes, kv_bytes, kv_bytes * 1e-3);
  EXPECT_NEAR(memory.kv_tokens, tokens, tokens * 1e-3);
}

TEST(Memory, VllmTakesItsFractionOfTheWholeGpu) {
  const Memory memory = checked_memory(setup("Llama-3.1-8B", "h100"), {.block_size = 64});
  EXPECT_EQ(memory.weights_bytes, 16'059'990'016);
  EXPECT_EQ(memory.kv_bytes, 56'753'127'424);
  EXPECT_EQ(memory.kv_tokens, 432'992);
  EXPECT_EQ(memory.kv_blocks, 6765);
}

TEST(Memory, TrtllmTakesItsFractionOfWhatIsLeft) {
  expect_memory(checked_memory(setup("Llama-3.1-70B", "h200", {.tensor = 4}, Backend::kTrtllm),
                               {.fraction = 0.7}),
                35'276'193'792, 77'896'823'603, 950'888);
}

TEST(Memory, SglangLeavesActivationsOutside) {
  expect_memory(checked_memory(setup("Qwen3-32B-FP8", "h100", {.tensor = 2}, Backend::kSglang),
                               {.fraction = 0.88}),
                17'158'635'520, 54'148'659'675, 826'242);
}

TEST(Memory, RecurrentStateIsPaidForOnce) {
  expect_memory(checked_memory(setup("Qwen3.5-27B", "h200"), {}), 53'786'705'920, 77'706'402'201,
                1'183'356);
}

TEST(Memory, EachDataParallelRankHoldsAllOfAttention) {
  const Layout layout{.attention_data = 8, .moe_expert = 8};
  expect_memory(
      checked_memory(setup("DeepSeek-V3", "b200", layout, Backend::kSglang), {.fraction = 0.88}),
      100'815'011'840, 65'297'143'300, 1'858'411);
}

TEST(Memory, KvHeadsAreCopiedOnceRanksOutnumberThem) {
  const double head = 2.0 * 151'936 * 4096 / 8;
  expect_memory(
      checked_memory(setup("Qwen3-235B-A22B", "h200", {.tensor = 8, .moe_expert = 8}), {}),
      58'802'438'144 + head, 71'944'083'865 - head, 1'494'848 - head / 48'128);
}

TEST(Memory, WindowsArePaidForOnce) {
  const Memory memory = checked_memory(setup("gpt-oss-120b", "b200"), {});
  const double head = 2.0 * 201'088 * 2880;
  expect_memory(memory, 60'426'731'520 + head, 108'284'952'576 - head, 2'937'289 - head / 36'864);
  EXPECT_EQ(memory.cache.window, 128);
  EXPECT_EQ(memory.cache.window_bytes_per_token, 18 * 2 * 8 * 64 * 2);
}

TEST(Memory, ModelWithOnlyWindowsHasAFinitePool) {
  const Memory memory = checked_memory(setup("Mistral-7B-v0.1", "h100"), {});
  EXPECT_EQ(memory.kv_tokens, memory.kv_bytes / 131'072);
}

TEST(Memory, SparseAttentionAlsoKeepsIndexKeys) {
  EXPECT_EQ(cache_geometry(setup("DeepSeek-V3.2", "b200").model, {}).full_bytes_per_token,
            61 * (512 + 128 + 132));
}

TEST(Memory, PipelineStageHoldsItsOwnLayers) {
  const auto staged = setup("Llama-3.1-8B", "h100", {.pipeline = 2});
  EXPECT_EQ(estimate_memory(staged, {}).weights_bytes, 16'059'990'016 / 2);
  EXPECT_EQ(estimate_memory(staged, {}).cache.bytes_per_token(), 65'536);
  EXPECT_EQ(estimate_memory(staged, {.whole_cache_on_each_stage = true}).cache.bytes_per_token(),
            131'072);
}

TEST(Precision, EnginesUseAnFp8CacheOnlyIfItIsDeclared) {
  const auto kv = [](std::string_view name) {
    return setup(name, "h100", {}, Backend::kVllm, {}).model.precision.kv;
  };
  EXPECT_EQ(kv("Qwen3-32B-FP8"), KvFormat::kBf16);
  EXPECT_EQ(kv("Llama-3.1-70B-Instruct-FP8"), KvFormat::kFp8);
}

TEST(Precision, OverridesReplaceTheCheckpoints) {
  const Precision precision =
      setup("Qwen3-30B-A3B", "h100", {}, Backend::kVllm, {.gemm = "fp8", .kvcache = "int8"})
          .model.precision;
  EXPECT_EQ(precision.attention_in, Format::kFp8Dynamic);
  EXPECT_EQ(precision.experts, Format::kBf16);
  EXPECT_EQ(precision.kv, KvFormat::kInt8);
  EXPECT_THAT(error_of([] { setup("Qwen3-8B", "h100", {}, Backend::kVllm, {.moe = "fp7"}); }),
              HasSubstr("moe_quant_mode: 'fp7'"));
}

TEST(Layout, UnevenSplitListsLayoutsThatWork) {
  EXPECT_THAT(error_of([] { check_layout(setup("Qwen3-32B", "h100", {.tensor = 3})); }),
              AllOf(HasSubstr("64 attention heads do not divide by 3"), HasSubstr("TP 2; TP 4")));
}

TEST(Layout, ExpertsMustCoverTheSameGpusAsAttention) {
  EXPECT_THAT(error_of([] { check_layout(setup("Qwen3-30B-A3B", "h100", {.tensor = 2})); }),
              AllOf(HasSubstr("moe_tensor x moe_expert is 1"), HasSubstr("TP 2, MoE TP 2")));
}

TEST(Layout, ModelThatIsTooBigSaysByHowMuch) {
  EXPECT_THAT(error_of([] { checked_memory(setup("Llama-3.1-70B", "h100"), {}); }),
              HasSubstr("141.1 GB are weights, and has 85.9 GB. Layouts that fit: TP 2"));
}

TEST(Layout, SmallestHoldsTheLongestRequest) {
  const auto llama = setup("Llama-3.1-70B", "h100");
  EXPECT_EQ(smallest_layout(llama, {}, {}, 1000).tensor, 2);
  EXPECT_EQ(smallest_layout(llama, {}, {}, 131'072).tensor, 4);
}

TEST(Layout, ExpertsAreKeptWholeWhereFp8BlocksDoNotSplit) {
  EXPECT_EQ(smallest_layout(setup("MiniMax-M2.5", "h200", {.tensor = 8}), {.tensor = false}, {}, 1),
            (Layout{.tensor = 8, .moe_expert = 8}));
}

}  // namespace
}  // namespace servecast::model
