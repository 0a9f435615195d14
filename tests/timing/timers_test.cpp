#include <gmock/gmock.h>

#include "model/load.h"
#include "model/memory.h"
#include "model/weights.h"
#include "timing/fitted.h"
#include "timing/simple_timers.h"

namespace servecast::timing {
namespace {

using ::testing::HasSubstr;

model::Setup setup(std::string_view name, std::string_view gpu, model::Layout layout = {},
                   Backend backend = Backend::kVllm) {
  model::Remarks remarks;
  model::Setup made{model::load_model(name, "", remarks), model::load_gpu(gpu, "", remarks),
                    backend, layout};
  model::set_precision(made, {});
  return made;
}

PassLoad decodes(std::int64_t requests, std::int64_t context) {
  return {.decode_requests = requests, .decode_context = context, .group_tokens = requests};
}

PassLoad prompt(Tokens start, Tokens end, PassLoad load = {}) {
  load.add_chunk(start, end);
  load.group_tokens = load.tokens();
  return load;
}

double fitted_ms(const model::Setup& served, const PassLoad& load,
                 const Constants& constants = {}) {
  return to_ms(make_fitted_timer(served, constants)->pass_time(load));
}

double term_ms(const model::Setup& served, const PassLoad& load, std::string_view name) {
  for (const PassTerm& term : explain_pass(served, load))
    if (term.name == name) return term.ms;
  return 0;
}

TEST(Fixed, PassIsTheSumOfItsParts) {
  const auto timer = make_fixed_timer(40, 10);
  EXPECT_EQ(to_ms(timer->pass_time(prompt(0, 5))), 40);
  EXPECT_EQ(to_ms(timer->pass_time(prompt(0, 5, decodes(3, 30)))), 50);
  const Ramp ramp = timer->decode_ramp(decodes(3, 30));
  EXPECT_EQ(ramp.passes, kEndlessRamp);
  EXPECT_EQ(to_ms(ramp.sum(7)), 70);
}

TEST(Polynomial, PrefillUsesMeanLengthsRoundedDown) {
  EXPECT_NEAR(to_ms(make_polynomial_timer(1)->pass_time(prompt(0, 500, prompt(0, 501)))),
              0.4209989 + 15.18344 + 16.50142, 1e-6);
}

TEST(Polynomial, DecodeFollowsThePoolsUseUpToFull) {
  const auto timer = make_polynomial_timer(1000);
  EXPECT_NEAR(to_ms(timer->pass_time(decodes(2, 500))), 26.31, 1e-6);
  EXPECT_NEAR(to_ms(timer->pass_time(decodes(2, 5000))), 34.01, 1e-6);
}

using Kind = model::Drafter::Kind;

model::Setup drafted(Kind kind, int drafts) {
  model::Setup served = setup("Llama-3.1-70B-Instruct-FP8", "h100", {.tensor = 4});
  served.drafter = {kind, drafts};
  return served;
}

PassLoad verifying(int drafts, PassLoad load) {
  load.draft_tokens = drafts * load.decode_requests;
  load.group_tokens = load.tokens();
  return load;
}

TEST(Speculation, VerifiesMoreRowsButReadsTheCacheOnce) {
  const model::Setup served = drafted(Kind::kNgram, 3);
  const model::Setup plain = drafted(Kind::kNone, 0);
  const PassLoad load = verifying(3, decodes(64, 500'000));
  EXPECT_EQ(term_ms(served, load, "gemms"), term_ms(plain, decodes(256, 500'000), "gemms"));
  EXPECT_LT(term_ms(served, load, "decode_attention"),
            1.5 * term_ms(plain, decodes(64, 500'000), "decode_attention"));
  EXPECT_EQ(term_ms(served, load, "drafter"), 0);
}

TEST(Speculation, DrafterTakesAStepPerDraftUnlessItDraftsAtOnce) {
  const auto drafter_ms = [](Kind kind, int drafts) {
    return term_ms(drafted(kind, drafts), verifying(drafts, decodes(1, 1000)), "drafter");
  };
  EXPECT_NEAR(drafter_ms(Kind::kEagle, 4) / drafter_ms(Kind::kEagle, 1), 4, 0.1);
  EXPECT_NEAR(drafter_ms(Kind::kDflash, 4) / drafter_ms(Kind::kDflash, 1), 1, 0.1);
}

TEST(Speculation, DraftModelRunsItsOwnPasses) {
  const model::Setup small = setup("Llama-3.1-8B", "h100", {.tensor = 4});
  model::Setup served = drafted(Kind::kDraftModel, 1);
  served.model.precision.kv = small.model.precision.kv;
  served.model.precision.fp8_attention_math = false;
  served.drafter.model = small.model;
  EXPECT_NEAR(term_ms(served, prompt(0, 4096), "drafter"), fitted_ms(small, prompt(0, 4096)), 1e-6);
}

TEST(Speculation, RampEqualsItsPasses) {
  const auto timer = make_fitted_timer(drafted(Kind::kMtp, 3));
  const Ramp ramp = timer->decode_ramp(verifying(3, decodes(5, 1000)));
  EXPECT_TRUE(ramp.first + ramp.step * 7 == timer->pass_time(verifying(3, decodes(5, 1035))));
}

TEST(Speculation, MtpLayerTakesALayersShareOfMemory) {
  const model::Memory plain = model::estimate_memory(drafted(Kind::kNone, 0), {});
  const model::Memory mtp = model::estimate_memory(drafted(Kind::kMtp, 2), {});
  EXPECT_EQ(mtp.cache.bytes_per_token(), plain.cache.bytes_per_token() * 81 / 80);
  EXPECT_NEAR(1.0 * mtp.weights_bytes / plain.weights_bytes, 1.012, 0.001);
}

TEST(Fitted, StaysWithinAFactorOfTheRoofline) {
  for (const char* gpu : {"a100", "l40s", "h100", "b200", "mi300x", "rtx_5090"}) {
    const auto qwen = setup("Qwen3-8B", gpu);
    const double weights = model::count_parameters(qwen.model).total - 2.0 * 151'936 * 4096;
    const double context = 1e6;
    const double bytes = 2 * weights + context * cache_geometry(qwen.model, {}).bytes_per_token();
    const auto above_by_less_than_twice = ::testing::AllOf(::testing::Gt(1), ::testing::Lt(2));
    EXPECT_THAT(
        fitted_ms(qwen, decodes(64, context)) / (bytes / qwen.gpu.memory_gb_per_second / 1e6),
        above_by_less_than_twice)
        << gpu;
    PassLoad prompts;
    for (int i = 0; i < 64; ++i) prompts = prompt(0, 512, prompts);
    EXPECT_THAT(
        fitted_ms(qwen, prompts) / (2 * weights * prompts.tokens() / qwen.gpu.bf16_tflops / 1e9),
        above_by_less_than_twice)
        << gpu;
  }
}

TEST(Fitted, RampsEqualSteppedPassesAcrossEveryKink) {
  for (const char* name : {"Qwen3-8B", "gpt-oss-120b", "DeepSeek-V3.2", "DeepSeek-V4-Flash"}) {
    const auto served = setup(name, "b200");
    const auto ramps = make_fitted_timer(served);
    const auto steps = make_fitted_timer(served);
    int ramp_count = 0;
    for (PassLoad load = decodes(7, 40); load.decode_context < 7 * 2200L; ++ramp_count) {
      const Ramp ramp = ramps->decode_ramp(load);
      for (std::int64_t i = 0; i < std::min<std::int64_t>(ramp.passes, 2200); ++i) {
        ASSERT_TRUE(ramp.first + ramp.step * i == steps->pass_time(load)) << name << " " << i;
        load.decode_context += 7;
      }
    }
    EXPECT_LE(ramp_count, 3) << name;
  }
}

TEST(Fitted, CachingNeverChangesATime) {
  const auto served = setup("DeepSeek-R1", "b200", {.attention_data = 8, .moe_expert = 8});
  const auto timer = make_fitted_timer(served);
  for (const int batch : {4, 516, 4}) {
    for (const int others : {0, 512, 28}) {
      PassLoad load = decodes(batch, 100'000);
      load.group_tokens += others;
      EXPECT_EQ(to_ms(timer->pass_time(load)), fitted_ms(served, load));
    }
  }
}

TEST(Fitted, OtherRanksTokensCostOnlyExpertTime) {
  const auto served = setup("DeepSeek-R1", "b200", {.attention_data = 8, .moe_expert = 8});
  const PassLoad alone = decodes(16, 16'000);
  PassLoad busy = alone;
  busy.group_tokens = 128;
  const double added_ms = term_ms(served, busy, "experts") - term_ms(served, alone, "experts");
  EXPECT_GT(added_ms, 1);
  EXPECT_NEAR(fitted_ms(served, busy) - fitted_ms(served, alone), added_ms, 1e-6);
}

TEST(Fitted, ChunkingLeavesAttentionTimeUnchanged) {
  const auto served = setup("gemma-3-27b", "h200");
  const auto ms = [&](Tokens start, Tokens end) {
    return term_ms(served, prompt(start, end), "prefill_attention");
  };
  EXPECT_GT(ms(0, 500), 0);
  EXPECT_NEAR(ms(0, 500) + ms(500, 3000) + ms(3000, 9000), ms(0, 9000), 1e-9);
}

TEST(Fitted, ShortPromptWaitsForTheHost) {
  const Constants constants{.vllm_host_layer_us = 1000, .piecewise_host_factor = 0.5};
  const auto served = setup("Qwen3-0.6B", "h100");
  EXPECT_NEAR(fitted_ms(served, prompt(0, 513), constants), 28, 0.05);
  EXPECT_NEAR(fitted_ms(served, prompt(0, 512), constants), 14, 0.05);
}

TEST(Fitted, SmallGroupGetsItsShareOfPointToPointLinks) {
  const model::Gpu amd = setup("Qwen3-8B", "mi300x").gpu;
  EXPECT_EQ(amd.link_gb_per_second(2), 64);
  EXPECT_EQ(amd.link_gb_per_second(8), 448);
}

TEST(Fitted, WidenedWeightsSpeedUpDecodeAndSlowPrefillALittle) {
  const auto fp8 = setup("Llama-3.1-70B-Instruct-FP8", "a100", {.tensor = 4});
  const auto bf16 = setup("Meta-Llama-3.1-70B", "a100", {.tensor = 4});
  EXPECT_LT(fitted_ms(fp8, decodes(4, 4000)), fitted_ms(bf16, decodes(4, 4000)));
  EXPECT_NEAR(fitted_ms(fp8, prompt(0, 8192)) / fitted_ms(bf16, prompt(0, 8192)), 1.15, 0.1);
}

TEST(Fitted, TermsAddUpToThePass) {
  const auto served = setup("Qwen3.5-397B-A17B", "h200", {.tensor = 8, .moe_expert = 8});
  for (const PassLoad& load : {decodes(9, 9000), prompt(100, 900, decodes(9, 9000))}) {
    double sum_ms = 0;
    for (const PassTerm& term : explain_pass(served, load)) sum_ms += term.ms;
    EXPECT_NEAR(sum_ms, fitted_ms(served, load), 1e-6);
  }
}

TEST(Fitted, EveryConstantMatters) {
  std::vector<model::Setup> setups;
  for (const Backend backend : {Backend::kVllm, Backend::kSglang, Backend::kTrtllm}) {
    for (const char* name : {"DeepSeek-V3.2", "gpt-oss-120b", "Qwen3.5-397B-A17B-NVFP4"}) {
      setups.push_back(
          setup(name, "h200", {.tensor = 2, .attention_data = 8, .moe_expert = 16}, backend));
      setups.push_back(
          setup(name, "b200", {.tensor = 2, .attention_data = 2, .moe_tensor = 4}, backend));
    }
  }
  setups.push_back(setup("Llama-3.1-70B-Instruct-FP8", "h200"));
  setups.push_back(setup("DeepSeek-V3.1-NVFP4", "b200"));
  const auto total_ms = [&](const Constants& constants) {
    double ms = fitted_front_end(Backend::kVllm, true, constants).base_ms;
    for (const model::Setup& served : setups) {
      ms += to_ms(fitted_front_end(served.backend, false, constants).delay(1000)) +
            fitted_ms(served, prompt(0, 99, decodes(8, 9000)), constants);
    }
    return ms;
  };
  const double usual_ms = total_ms({});
  for (const NamedConstant& constant : kNamedConstants) {
    Constants varied;
    varied.*constant.member *= 1.1;
    EXPECT_NE(total_ms(varied), usual_ms) << constant.name;
  }
}

TEST(Fitted, UnmeasuredSetupsAreCalledExtrapolation) {
  EXPECT_EQ(extrapolation(setup("Qwen3-32B", "h200")), std::nullopt);
  EXPECT_THAT(extrapolation(setup("Qwen3-32B", "mi300x")),
              ::testing::Optional(HasSubstr("mi300x")));
  EXPECT_THAT(extrapolation(setup("Qwen3-235B-A22B-NVFP4", "h200")),
              ::testing::Optional(HasSubstr("nvfp4 weights with 16-bit math")));
}

}  // namespace
}  // namespace servecast::timing
