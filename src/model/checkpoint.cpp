#include "model/checkpoint.h"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <utility>

#include "base/spelling.h"
#include "model/quantization.h"
#include "model/shape.h"

namespace servecast::model {
namespace {

using config::Value;

// Values of `model_type`, without any `_text`, each between spaces.
constexpr std::string_view kKnownFamilies =
    " deepseek_ref deepseek_v2 deepseek_v3 deepseek_v32 deepseek_v4 deepseek_v41 gemma gemma2 "
    "gemma3 gemma4 glm4_moe glm5_next glm_moe_dsa gpt_oss granite granitemoe granitemoehybrid "
    "kimi_k2 kimi_linear llama llama4 mimo mimo_v2_flash minimax_m2 minimax_m3 minimax_m3_vl "
    "ministral mistral mixtral muse_glimmer nemotron-nas nemotron_h phi3 phimoe qwen2 qwen2_5_vl "
    "qwen2_moe qwen2_vl qwen3 qwen3_5 qwen3_5_moe qwen3_moe qwen3_next qwen3_vl qwen3_vl_moe "
    "step3p5 step3p7 ";

struct FamilyDefault {
  std::string_view family;
  std::string_view key;
  int value;
};

/// What a family's code assumes and its config.json may leave out.
constexpr auto kFamilyDefaults = std::to_array<FamilyDefault>({
    {"gemma2", "sliding_window_pattern", 2},
    {"gemma3", "sliding_window_pattern", 6},
    {"gemma3", "head_dim", 256},
    {"gemma3", "num_attention_heads", 8},
    {"gemma3", "num_key_value_heads", 4},
    {"gemma3", "vocab_size", 262'208},
    {"gemma3", "max_position_embeddings", 131'072},
    {"llama4", "n_shared_experts", 1},
});

Vision read_vision(const Fields& tower, std::string_view family) {
  Vision vision{.depth = tower.count({"depth", "num_hidden_layers", "vt_num_hidden_layers"})};
  if (vision.depth == 0) return vision;
  vision.hidden_size = tower.count({"embed_dim", "vt_hidden_size", "hidden_size"});
  vision.width = tower.count({"intermediate_size", "vt_intermediate_size"});
  vision.heads = tower.count({"num_heads", "num_attention_heads", "vt_num_attention_heads"});
  vision.patch_size = tower.count({"patch_size"});
  const Fields compression = tower.section({"img_token_compression_config"});
  const Fields& merger = compression ? compression : tower;
  vision.merge_size = merger.count_or(
      {"spatial_merge_size", "merge_size", "pooling_kernel_size", "downsample_ratio"}, 1);
  if (const auto kernel = tower.list({"merge_kernel_size"}); !kernel.empty())
    vision.merge_size = to_count(kernel.front());
  if (family == "llama4") vision.merge_size = 2;  // a pixel shuffle
  if (family == "gemma3") vision.merge_size = 4;  // pooled to 256 tokens
  vision.temporal_patch_size = merger.count_or({"temporal_patch_size"}, 1);
  vision.image_size = tower.count({"image_size"});
  const bool qwen3 = family.starts_with("qwen3");  // its image processor has the bounds
  vision.min_pixels = tower.count_or({"min_pixels"}, qwen3 ? 65'536 : 0);
  vision.max_pixels = tower.count_or({"max_pixels"}, qwen3 ? 16'777'216 : 0);
  return vision;
}

std::string family_of(const Fields& language_model, const Fields& whole) {
  std::string_view type = language_model.text({"model_type"});
  if (type.empty()) type = whole.text({"model_type"});
  if (type.ends_with("_text")) type.remove_suffix(5);
  return std::string(type);
}

/// ModelOpt may put its settings one level down.
Fields unwrapped(const Fields& settings) {
  const Fields nested = settings.section({"quantization"});
  return nested ? nested : settings;
}

Precision precision_of(const std::string& config_path, const Fields& whole, const Fields& text,
                       std::span<const Layer> layers, std::vector<std::string>& warnings) {
  const auto path = std::filesystem::path(config_path).replace_filename("hf_quant_config.json");
  std::error_code ignored;
  const Value file = std::filesystem::exists(path, ignored) ? read_json_object(path) : Value::map();
  const Fields::Names names = {"quantization_config", "compression_config"};
  const Fields outer = whole.section(names);
  return read_precision({.language_model = text,
                         .in_config = unwrapped(outer ? outer : text.section(names)),
                         .in_own_file = unwrapped(Fields(&file))},
                        layers, warnings);
}

/// Transformers 4 goes by the language model's flag, and later releases by the whole model's.
bool ties_embeddings(const Fields& whole, const Fields& text, std::string_view family) {
  const std::string_view release = whole.text({"transformers_version"});
  std::array flags = {whole.flag({"tie_word_embeddings"}), text.flag({"tie_word_embeddings"})};
  if (release.empty() || release.starts_with("4.")) std::swap(flags[0], flags[1]);
  return flags[0].value_or(flags[1].value_or(family.starts_with("gemma") || family == "gpt2"));
}

}  // namespace

Architecture read_checkpoint(const std::string& config_path, std::vector<std::string>& warnings) {
  const Value document = read_json_object(config_path);
  const Fields whole(&document);
  const Value* nested = whole.find({"text_config", "llm_config", "language_config"});
  Value language_model = nested && nested->is_map() ? *nested : document;
  const Fields text(&language_model);
  const std::string family = family_of(text, whole);
  for (const FamilyDefault& assumed : kFamilyDefaults) {
    if (assumed.family == family && !text.find({assumed.key}))
      language_model.set(assumed.key, Value::of_integer(assumed.value));
  }

  const std::vector<Layer> layers = plan_layers(text);
  Architecture model = read_shape(text, family, layers);
  model.tied_embeddings = ties_embeddings(whole, text, family);
  model.vision = read_vision(whole.section({"vision_config"}), family);
  model.precision = precision_of(config_path, whole, text, layers, warnings);
  if (model.experts.shared_width == 0 && model.experts.latent_size == 0)
    model.precision.shared_expert = Format::kBf16;
  // DeepSeek V4's attention kernels read no other cache.
  if (model.latent.output_rank > 0) model.precision.declared_kv = KvFormat::kFp8;
  if (kKnownFamilies.find(' ' + family + ' ') == std::string_view::npos) {
    const std::string cause =
        family.empty()
            ? "has no model_type"
            : fmt::format("model_type '{}' is not a known architecture", printable(family));
    warnings.push_back(
        fmt::format("{}{}; it runs as a plain transformer built from the usual fields. "
                    "`servecast data show` prints what was read",
                    text.place({"model_type"}), cause));
  }
  return model;
}

}  // namespace servecast::model
