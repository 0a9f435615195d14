#include "model/load.h"

#include <gmock/gmock.h>

#include "model/catalogue.h"
#include "model/gpu_file.h"
#include "model/scratch.h"
#include "model/weights.h"

namespace servecast::model {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Load : public ScratchTest {
 protected:
  /// A small dense model, with `extra` fields that come first and so win.
  Architecture with(const std::string& extra) {
    write("config.json", "{" + extra + R"(
      "model_type": "llama", "num_hidden_layers": 4, "hidden_size": 1024, "vocab_size": 32000,
      "num_attention_heads": 8, "intermediate_size": 4096, "max_position_embeddings": 8192})");
    return load_model(folder, "", remarks);
  }
  Architecture moe_with(const std::string& extra) {
    return with(extra + R"("n_routed_experts": 8, "num_experts_per_tok": 2, "n_shared_experts": 2,
                           "moe_intermediate_size": 256,)");
  }
  Architecture model(const std::string& name) { return load_model(name, "", remarks); }
  Gpu gpu(const std::string& name) { return load_gpu(name, "", remarks); }

  Remarks remarks;
};

TEST_F(Load, DenseModelDerivesItsHeads) {
  EXPECT_THAT(with("").attention, ElementsAre(Attention{4, 8, 8, 128, 128, 1}));
  EXPECT_TRUE(remarks.warnings.empty());
}

TEST_F(Load, UnknownArchitectureRunsWithAWarning) {
  EXPECT_EQ(with(R"("model_type": "novel",)").mlp.width, 4096);
  EXPECT_THAT(remarks.warnings, ElementsAre(HasSubstr("'novel' is not a known architecture")));
}

TEST_F(Load, LeadingLayersStayDense) {
  const Architecture moe = moe_with(R"("first_k_dense_replace": 1,)");
  EXPECT_EQ(moe.mlp.layers, 1);
  EXPECT_EQ(moe.experts.layers, 3);
  EXPECT_EQ(moe.experts.shared_width, 512);
}

TEST_F(Load, ExpertsInterleave) {
  EXPECT_EQ(moe_with(R"("interleave_moe_layer_step": 2,)").experts.layers, 2);
}

TEST_F(Load, WindowPatternMakesTwoGroups) {
  EXPECT_THAT(with(R"("sliding_window": 512, "sliding_window_pattern": 4,)").attention,
              ElementsAre(Attention{3, 8, 8, 128, 128, 0, 512}, Attention{1, 8, 8, 128, 128, 1}));
}

TEST_F(Load, WindowThatIsSwitchedOffIsIgnored) {
  EXPECT_EQ(with(R"("sliding_window": 512, "use_sliding_window": false,)").attention[0].window, 0);
}

TEST_F(Load, SparseLatentLayersShareIndexers) {
  const Architecture sparse = with(R"("kv_lora_rank": 512, "q_lora_rank": null,
      "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128, "index_topk": 2048,
      "index_n_heads": 32, "index_head_dim": 128, "index_topk_freq": 2,)");
  EXPECT_THAT(sparse.attention, ElementsAre(Attention{4, 8, 1, 192, 128, 1, 0, 2048, 2}));
}

TEST_F(Load, MambaPatternWithPythonsInfinity) {
  const Architecture hybrid = with(R"("hybrid_override_pattern": "M-M*-", "ssm_state_size": 128,
      "conv_kernel": 4, "time_step_limit": [0.0, Infinity],)");
  EXPECT_EQ(hybrid.recurrent.layers, 2);
  EXPECT_EQ(hybrid.recurrent.value_heads * hybrid.recurrent.value_dim, 2048);
  EXPECT_EQ(hybrid.attention[0].layers, 1);
}

TEST_F(Load, NestedTextConfigGetsItsFamilysDefaults) {
  const Architecture gemma = model(write("gemma.json", R"({"model_type": "gemma3",
      "text_config": {"model_type": "gemma3_text", "hidden_size": 2560, "intermediate_size": 10240,
                      "num_hidden_layers": 34, "sliding_window": 1024},
      "vision_config": {"num_hidden_layers": 27, "patch_size": 14}})"));
  EXPECT_NEAR(count_parameters(gemma).total, 3.88e9, 0.01e9);
  EXPECT_EQ(gemma.vision.patch_size, 14);
}

// Transformers 5 writes these when it saves a checkpoint, in place of the publisher's fields.

TEST_F(Load, SomeLayersHaveFieldsOfTheirOwn) {
  EXPECT_THAT(
      with(R"("per_layer_config": {"03": {"head_dim": 512, "num_key_value_heads": 2}},)").attention,
      ElementsAre(Attention{3, 8, 8, 128, 128, 1}, Attention{1, 8, 2, 512, 512, 1}));
}

TEST_F(Load, LayerTypesSayWhichAreCompressedOrIndexed) {
  const std::string indexer = R"("index_n_heads": 4, "index_head_dim": 128,)";
  EXPECT_THAT(
      with(indexer + R"("layer_types": ["sliding_attention", "compressed_sparse_attention",
          "heavily_compressed_attention", "sliding_attention"], "sliding_window": 64, "index_topk": 512,
          "compress_rates": {"compressed_sparse_attention": 4, "heavily_compressed_attention": 128},)")
          .attention,
      ElementsAre(Attention{2, 8, 8, 128, 128, 0, 64}, Attention{1, 8, 8, 128, 128, 4, 64, 512, 1},
                  Attention{1, 8, 8, 128, 128, 128, 64}));
  EXPECT_THAT(
      with(indexer + R"("layer_types": ["full_attention", "indexed_attention",
          "indexed_attention", "indexed_attention"], "index_topk_blocks": 16, "index_block_size": 128,)")
          .attention,
      ElementsAre(Attention{1, 8, 8, 128, 128, 1}, Attention{3, 8, 8, 128, 128, 1, 0, 2048, 3}));
}

TEST_F(Load, BlocksHaveTheNamesOfLayerTypes) {
  const Architecture hybrid = with(R"("ssm_state_size": 128, "conv_kernel": 4,
      "layers_block_type": ["linear_attention", "mlp", "full_attention", "linear_attention"],)");
  EXPECT_EQ(hybrid.recurrent.layers, 2);
  EXPECT_EQ(hybrid.attention[0].layers, 1);
}

TEST_F(Load, TheReleaseDecidesWhoseFlagTiesEmbeddings) {
  const auto is_tied = [&](const std::string& release) {
    return with(R"("tie_word_embeddings": false, "transformers_version": ")" + release + R"(",
        "text_config": {"tie_word_embeddings": true, "num_hidden_layers": 1, "hidden_size": 8,
        "vocab_size": 8, "num_attention_heads": 1, "intermediate_size": 8, "n_positions": 8},)")
        .tied_embeddings;
  };
  EXPECT_TRUE(is_tied("4.57.1"));
  EXPECT_FALSE(is_tied("5.27.1"));
}

TEST_F(Load, RopeScalingMayLengthenTheContext) {
  const auto context = [&](const std::string& rope, const std::string& family = "llama") {
    return with(R"("model_type": ")" + family + R"(", "rope_scaling": {"factor": 4.0, )" + rope +
                "},")
        .max_context;
  };
  EXPECT_EQ(context(R"("rope_type": "yarn", "original_max_position_embeddings": 6000)"), 24000);
  EXPECT_EQ(context(R"("type": "yarn", "original_max_position_embeddings": 2048)"), 8192);
  EXPECT_EQ(context(R"("type": "linear")"), 4 * 8192);
  EXPECT_EQ(context(R"("rope_type": "llama3")"), 8192);
  EXPECT_EQ(context(R"("rope_type": "linear")", "gemma"), 8192);
}

TEST_F(Load, FalconAndChatGlmCountKvHeadsUnderSwitches) {
  const auto kv_heads = [&](const std::string& extra) { return with(extra).attention[0].kv_heads; };
  const std::string falcon = R"("multi_query": true, "num_kv_heads": 4,)";
  EXPECT_EQ(kv_heads(falcon), 1);
  EXPECT_EQ(kv_heads(falcon + R"("new_decoder_architecture": true,)"), 4);
  EXPECT_EQ(kv_heads(R"("multi_query_attention": true, "multi_query_group_num": 2,)"), 2);
}

TEST_F(Load, ExclusionListIsHonouredByGroup) {
  write("hf_quant_config.json", R"({"quantization": {"quant_algo": "NVFP4",
      "kv_cache_quant_algo": "FP8", "exclude_modules": ["model.layers.0.*", "model.visual*",
      "model.layers.*.self_attn.q_proj", "*.mlp.gate", "*.mlp.shared_experts*"]}})");
  const Precision precision = moe_with(R"("first_k_dense_replace": 1,)").precision;
  EXPECT_EQ(precision.attention_in, Format::kBf16);
  EXPECT_EQ(precision.attention_out, Format::kNvfp4);
  EXPECT_EQ(precision.mlp, Format::kBf16);
  EXPECT_EQ(precision.shared_expert, Format::kBf16);
  EXPECT_EQ(precision.experts, Format::kNvfp4);
  EXPECT_EQ(precision.declared_kv, KvFormat::kFp8);
}

TEST_F(Load, CompressedTensorsIgnoreByRegularExpression) {
  const Precision precision = moe_with(R"("quantization_config": {
      "quant_method": "compressed-tensors", "ignore": ["re:.*self_attn.*"], "config_groups": {
      "g": {"targets": ["Linear"], "weights": {"num_bits": 4, "type": "int"}}}},)")
                                  .precision;
  EXPECT_EQ(precision.attention_out, Format::kBf16);
  EXPECT_EQ(precision.experts, Format::kInt4WeightOnly);
}

TEST_F(Load, AnExpressionMayChooseLayers) {
  const auto ignoring = [&](const std::string& layers) {
    return moe_with(
               R"("first_k_dense_replace": 1, "compression_config": {"ignore": ["re:model.layers.)" +
               layers +
               R"(.mlp.*"], "config_groups": {"g": {"targets": ["Linear"],
                       "weights": {"num_bits": 4, "type": "int"}}}},)")
        .precision;
  };
  for (const char* layers : {"[0-1]", "(0|3)"}) {
    EXPECT_EQ(ignoring(layers).mlp, Format::kBf16);
    EXPECT_EQ(ignoring(layers).experts, Format::kInt4WeightOnly);
  }
  EXPECT_EQ(ignoring("[0-9]+").experts, Format::kBf16);
  EXPECT_TRUE(remarks.warnings.empty());
}

TEST_F(Load, QuarkHasASchemeForAllAndSomeForModules) {
  const Precision precision = moe_with(R"("quantization_config": {"quant_method": "quark",
      "global_quant_config": {"weight": {"dtype": "fp4"}, "input_tensors": {"dtype": "fp4"}},
      "layer_quant_config": {"*self_attn*": {"weight": {"dtype": "fp8_e4m3"},
                                             "input_tensors": {"is_dynamic": true}}},
      "exclude": ["*shared_experts*"], "export": {"kv_cache_group": ["*k_proj"]}},)")
                                  .precision;
  EXPECT_EQ(precision.experts, Format::kMxfp4WeightOnly);
  EXPECT_EQ(precision.attention_in, Format::kFp8Dynamic);
  EXPECT_EQ(precision.shared_expert, Format::kBf16);
  EXPECT_EQ(precision.declared_kv, KvFormat::kFp8);
}

TEST_F(Load, OtherSpellingsOfQuantization) {
  const auto mlp = [&](const std::string& settings) {
    return with(R"("quantization_config": )" + settings + ",").precision.mlp;
  };
  EXPECT_EQ(mlp(R"({"quantization": {"quant_algo": "NVFP4"}})"), Format::kNvfp4);
  EXPECT_EQ(mlp(R"({"quant_method": "bitsandbytes", "llm_int8_skip_modules": ["mlp"]})"),
            Format::kBf16);
  EXPECT_EQ(mlp(R"({"config_groups": {"g": {"targets": ["Linear"], "input_activations": {},
                    "weights": {"num_bits": 8, "type": "float", "strategy": "group"}}}})"),
            Format::kFp8Block);
}

TEST_F(Load, UnknownQuantizationWarns) {
  with(R"("quantization_config": {"quant_method": "ternary"},)");
  EXPECT_THAT(remarks.warnings, ElementsAre(HasSubstr("'ternary' is not known")));
}

TEST_F(Load, BadConfigNamesLineAndCause) {
  EXPECT_THAT(error_of([&] { with("\n\"hidden_size\": -4,"); }),
              HasSubstr("config.json:2: hidden_size must be a whole number"));
  EXPECT_THAT(error_of([&] { with("\n\n\"a\": 1 \"b\": 2,"); }),
              HasSubstr("config.json:3: not valid JSON"));
  EXPECT_THAT(error_of([&] { model(write("empty.json", "{}")); }),
              HasSubstr("num_hidden_layers is missing"));
  EXPECT_THAT(error_of([&] { with(R"("layer_types": ["full_attention"],)"); }),
              HasSubstr("layer_types has 1 items"));
  EXPECT_THAT(error_of([&] { with(R"("num_hidden_layers": 1000000000,)"); }),
              HasSubstr("past the limit"));
}

TEST_F(Load, ModelNamesAreForgiving) {
  EXPECT_EQ(model("qwen/qwen3-8b").name, "Qwen/Qwen3-8B");
  EXPECT_THAT(remarks.notes, ElementsAre("model qwen/qwen3-8b is taken as Qwen/Qwen3-8B"));
  for (const char* name : {"Llama-3.1-8B-Instruct", "meta-llama/Llama-3.1-8B-Instruct"})
    EXPECT_EQ(model(name).name, "meta-llama/Meta-Llama-3.1-8B");
  EXPECT_FALSE(find_model("someone-else/Qwen3-8B"));
}

TEST_F(Load, GpuNamesAreForgiving) {
  EXPECT_EQ(gpu("H200").name, "h200_sxm");
  EXPECT_EQ(gpu("a100").name, "a100_sxm");
  EXPECT_EQ(gpu("NVIDIA GeForce RTX 4090").name, "rtx_4090");
}

TEST_F(Load, UnknownNamesListTheNearest) {
  EXPECT_THAT(error_of([&] { model("Qwen3-23B"); }), HasSubstr("Qwen/Qwen3-32B"));
  EXPECT_THAT(error_of([&] { gpu("h200_smx"); }), HasSubstr("Nearest: h200_sxm"));
}

TEST_F(Load, EveryModelOfTheCatalogueReadsBackAsItsLine) {
  std::ifstream file(std::filesystem::path(SERVECAST_DATA) / "models.txt");
  std::size_t entries = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.empty() || line.starts_with('#')) continue;
    EXPECT_EQ(catalogue_entry(model(line.substr(0, line.find(' ')))), line);
    ++entries;
  }
  EXPECT_EQ(entries, model_names().size());
}

TEST_F(Load, ParameterCountsAreThePublishedOnes) {
  // In billions, without image encoders.
  const std::vector<std::pair<std::string, double>> published = {
      // clang-format off
      {"gemma-2-2b", 2.61}, {"gemma-2-9b", 9.24}, {"gemma-2-27b", 27.2}, {"gemma-3-1b", 1.0},
      {"gemma-3-4b", 3.88}, {"gemma-3-12b", 11.77}, {"gemma-3-27b", 27.0}, {"granite-3.3-2b", 2.53},
      {"granite-3.3-8b", 8.17}, {"granite-4.0-h-tiny", 6.94}, {"granite-4.0-h-small", 32.2},
      {"Llama-3.2-1B", 1.24}, {"Llama-3.2-3B", 3.21}, {"Llama-3.3-70B", 70.6},
      {"Llama-3.1-405B", 405.9}, {"Phi-3-mini-4k", 3.82}, {"Phi-3-medium-128k", 14.0},
      {"Phi-3.5-mini", 3.82}, {"Phi-3.5-MoE", 41.9}, {"phi-4", 14.7}, {"Phi-4-mini", 3.84},
      {"Mistral-7B-v0.1", 7.24}, {"Mistral-7B-Instruct-v0.3", 7.25},
      {"Mistral-Nemo-Instruct-2407", 12.2}, {"Mistral-Small-24B-Instruct-2501", 23.6},
      {"Mistral-Large-Instruct-2411", 123}, {"Mixtral-8x7B", 46.7}, {"Qwen2.5-0.5B", 0.494},
      {"Qwen2.5-1.5B", 1.54}, {"Qwen2.5-3B", 3.09}, {"Qwen2.5-7B", 7.61}, {"Qwen2.5-14B", 14.7},
      {"Qwen2.5-32B", 32.8}, {"Qwen2.5-72B", 72.7}, {"Qwen3-4B", 4.02}, {"Qwen3-14B", 14.8},
      {"Qwen3-235B-A22B", 235}, {"Qwen3.5-397B-A17B", 397}, {"DeepSeek-V3", 671},
      {"DeepSeek-V4-Flash", 284}, {"GLM-5", 744}, {"gpt-oss-120b", 116.8}, {"Kimi-K2", 1026},
      {"Llama-4-Maverick-17B-128E", 400}, {"Nemotron-H-56B-Base-8K", 56.3},
      {"Nemotron-3-Nano-30B-A3B-BF16", 31.6}, {"Llama-3_3-Nemotron-Super-49B-v1", 49.9},
      // clang-format on
  };
  for (const auto& [name, billions] : published)
    EXPECT_NEAR(count_parameters(model(name)).total / 1e9, billions, 0.01 * billions) << name;
}

TEST_F(Load, EveryGpuPrintsAFileThatReadsBack) {
  for (const std::string_view name : gpu_names()) {
    const Gpu listed = gpu(std::string(name));
    Gpu copy = gpu(write("copy.yaml", datasheet_yaml(listed)));
    copy.name = name;
    EXPECT_EQ(datasheet_yaml(copy), datasheet_yaml(listed));
  }
}

TEST_F(Load, ThreeLinesMakeAGpu) {
  const Gpu mine =
      gpu(write("g.yaml", "memory_gib: 48\nmemory_gb_per_second: 9e2\nbf16_tflops: 200"));
  EXPECT_EQ(mine.memory_bytes(), 48 * kGiB);
  EXPECT_EQ(mine.memory_gb_per_second, 900);
  EXPECT_TRUE(mine.linked_by_pcie());
}

TEST_F(Load, BadGpuFileNamesLineAndCause) {
  const auto error = [&](const std::string& text) {
    return error_of([&] { gpu(write("g.yaml", text)); });
  };
  EXPECT_THAT(error("bf16_tflops: 1\nmemory_gb: 48"),
              AllOf(HasSubstr("g.yaml:2:"), HasSubstr("did you mean memory_gib")));
  EXPECT_THAT(error("memory_gb_per_second: 4.8"), HasSubstr("(GB/s), not 4.8"));
  EXPECT_THAT(error("memory_gib: 48"),
              AllOf(HasSubstr("g.yaml"), HasSubstr("needs memory_gb_per")));
}

}  // namespace
}  // namespace servecast::model
