#include "model/quantization.h"

#include <fmt/format.h>
#include <regex.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/spelling.h"
#include "config/scalar.h"

namespace servecast::model {
namespace {

using config::Value;

// Sets of GEMM groups; bit i is `kGroupFormats[i]`.
constexpr unsigned kAttentionIn = 1, kAttentionOut = 2, kRecurrent = 4;
constexpr unsigned kMlp = 8, kSharedExpert = 16, kExperts = 32, kAllGroups = 63;
constexpr std::array kGroupFormats = {&Precision::attention_in,  &Precision::attention_out,
                                      &Precision::recurrent,     &Precision::mlp,
                                      &Precision::shared_expert, &Precision::experts};

bool has_any(std::string_view text, Fields::Names parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

bool ends_with_any(std::string_view text, Fields::Names ends) {
  return std::ranges::any_of(ends, [&](std::string_view end) { return text.ends_with(end); });
}

unsigned groups_in(const Layer& layer) {
  return (layer.attends() ? kAttentionIn | kAttentionOut : 0) |
         (layer.mixer == Mixer::kRecurrent ? kRecurrent : 0) |
         (layer.feed_forward == FeedForward::kMlp ? kMlp : 0) |
         (layer.feed_forward == FeedForward::kExperts ? kSharedExpert | kExperts : 0);
}

/// The layers that `7`, `[0-2]` or `(0|61)` stands for; all of them for any other pattern.
std::vector<std::size_t> layers_numbered(std::string_view pattern, std::size_t count) {
  if (const auto number = config::parse_integer(pattern, 10).value_or(-1); number >= 0)
    return std::cmp_less(number, count) ? std::vector<std::size_t>(1, number)
                                        : std::vector<std::size_t>{};
  constexpr std::size_t kLongestPattern = 400;
  regex_t numbers;
  const bool is_choice =
      !pattern.empty() && pattern.size() <= kLongestPattern &&
      regcomp(&numbers, fmt::format("^({})$", pattern).c_str(), REG_EXTENDED | REG_NOSUB) == 0;
  std::vector<std::size_t> layers;
  for (std::size_t layer = 0; layer < count; ++layer)
    if (!is_choice || regexec(&numbers, std::to_string(layer).c_str(), 0, nullptr, 0) == 0)
      layers.push_back(layer);
  if (is_choice) regfree(&numbers);
  return layers;
}

/// The format of each group in each layer. Checkpoints name modules by path, glob or regular
/// expression, under prefixes that differ by family, so a name is read for its layer number and
/// its key words instead of being matched.
class FormatMap {
 public:
  FormatMap(const Fields& config, std::span<const Layer> layers)
      : layers_(layers),
        formats_(layers.size()),
        recurrent_as_attention_(config.section({"linear_attn_config"}) ? kRecurrent : 0),
        mlp_is_shared_expert_(config.flag({"enable_moe_block"}) == true) {}

  void set(unsigned groups, Format format) {
    for (Precision& layer : formats_) set(layer, groups, format);
  }

  void set_module(std::string_view name, Format format) {
    if (has_any(name, {"vis", "audio", "projector", "mtp"})) return;
    constexpr std::string_view kLayers = "layers";
    std::string_view numbers;
    if (const auto at = name.find(kLayers); at != std::string_view::npos) {
      name.remove_prefix(at + kLayers.size());
      name.remove_prefix(std::min(name.size(), name.find_first_not_of("\\.")));
      numbers = name.substr(0, name.find_first_not_of("0123456789[-](|)"));
      name.remove_prefix(numbers.size());
      // As in `[0-9]+`.
      if (numbers.ends_with(']') && name.find_first_of("+*{") == 0) numbers = "";
    }
    const unsigned groups = groups_named(name.substr(0, name.find_last_not_of(".*$\\") + 1));
    for (const std::size_t layer : layers_numbered(numbers, formats_.size()))
      set(formats_[layer], groups, format);
  }

  /// A group that no layer has stays BF16.
  Precision by_majority() const {
    Precision precision;
    for (std::size_t group = 0; group < kGroupFormats.size(); ++group) {
      std::map<Format, int> votes;
      for (std::size_t i = 0; i < layers_.size(); ++i)
        if ((groups_in(layers_[i]) >> group & 1U) != 0) ++votes[formats_[i].*kGroupFormats[group]];
      const auto most = std::ranges::max_element(votes, {}, [](auto vote) { return vote.second; });
      if (most != votes.end()) precision.*kGroupFormats[group] = most->first;
    }
    return precision;
  }

 private:
  static void set(Precision& layer, unsigned groups, Format format) {
    for (std::size_t group = 0; group < kGroupFormats.size(); ++group)
      if ((groups >> group & 1U) != 0) layer.*kGroupFormats[group] = format;
  }

  /// `module` is a path within a layer. One matrix speaks for its group.
  unsigned groups_named(std::string_view module) const {
    if (module.empty() || module.ends_with("mixer")) return kAllGroups;
    if (has_any(module, {"norm", "bias", "index", "expert_gate", "scale"})) return 0;
    if (has_any(module, {"shared_expert", "shared_mlp"})) return kSharedExpert;
    if (has_any(module, {"experts"})) return kExperts;
    if (has_any(module, {"out_proj"}) || module.ends_with("linear_attn")) return kRecurrent;
    if (has_any(module, {"o_proj"})) return kAttentionOut | recurrent_as_attention_;
    if (has_any(module, {"q_proj", "q_b_proj", "qkv_proj"})) return kAttentionIn;
    if (ends_with_any(module, {"attn", "attention"}))
      return kAttentionIn | kAttentionOut | recurrent_as_attention_;
    const bool whole_block = ends_with_any(module, {"mlp", "ffn", "feed_forward", "moe"});
    if (!whole_block && !has_any(module, {"down"})) return 0;
    if (mlp_is_shared_expert_) return kSharedExpert;
    return whole_block ? kMlp | kSharedExpert | kExperts : kMlp;
  }

  std::span<const Layer> layers_;
  std::vector<Precision> formats_;
  unsigned recurrent_as_attention_;  // KDA layers are called `self_attn` too
  bool mlp_is_shared_expert_;
};

/// A group of compressed-tensors.
std::optional<Format> group_format(const Fields& group) {
  const Fields weights = group.section({"weights"});
  const Fields activations = group.section({"input_activations"});
  const int bits = weights.count({"num_bits"});
  const bool floating = weights.text({"type"}) == "float";
  if (bits == 8) {
    if (!activations) return Format::kInt8WeightOnly;
    if (!floating) return Format::kInt8;
    if (weights.text({"strategy"}) == "block" || weights.text({"strategy"}) == "group")
      return Format::kFp8Block;
    return activations.text({"dynamic"}).empty() && activations.flag({"dynamic"}) == true
               ? Format::kFp8Dynamic
               : Format::kFp8Static;
  }
  if (bits != 4) return std::nullopt;
  if (activations.count({"num_bits"}) == 8) return Format::kW4a8;
  if (!floating) return Format::kInt4WeightOnly;
  if (weights.count({"group_size"}) == 32) return Format::kMxfp4WeightOnly;
  return activations ? Format::kNvfp4 : Format::kNvfp4WeightOnly;
}

/// A scheme of AMD's Quark.
std::optional<Format> quark_format(const Fields& scheme) {
  const Fields weights = scheme.section({"weight"});
  const Fields activations = scheme.section({"input_tensors"});
  const std::string_view type = weights.text({"dtype"});
  if (type.starts_with("fp4")) return Format::kMxfp4WeightOnly;
  if (type.ends_with("int4")) return activations ? Format::kW4a8 : Format::kInt4WeightOnly;
  if (!type.starts_with("fp8") && !type.ends_with("int8")) return std::nullopt;
  if (!activations) return Format::kInt8WeightOnly;
  if (type.ends_with("int8")) return Format::kInt8;
  if (has_any(weights.text({"qscheme"}), {"block", "group"})) return Format::kFp8Block;
  return activations.flag({"is_dynamic"}) == true ? Format::kFp8Dynamic : Format::kFp8Static;
}

Format fp8_format(const Fields& settings) {
  if (!settings.list({"weight_block_size"}).empty()) return Format::kFp8Block;
  const auto groups = settings.section({"config_groups"}).entries();
  const bool dynamic = std::ranges::any_of(groups, [](const Value& group) {
    return group_format(Fields(&group)) == Format::kFp8Dynamic;
  });
  return dynamic || settings.text({"activation_scheme"}) == "dynamic" ? Format::kFp8Dynamic
                                                                      : Format::kFp8Static;
}

std::string algorithm_of(const Fields& settings) {
  return lower_case(settings.text({"quant_algo", "quant_method"}));
}

std::optional<Format> algorithm_format(std::string_view algorithm, const Fields& settings) {
  if (algorithm == "quark") return quark_format(settings.section({"global_quant_config"}));
  if (algorithm == "fp8") return fp8_format(settings);
  if (algorithm == "fbgemm_fp8" || algorithm == "fp8_per_channel_per_token")
    return Format::kFp8Dynamic;
  if (algorithm == "mxfp8" || algorithm.starts_with("fp8_pb")) return Format::kFp8Block;
  if (algorithm.starts_with("nvfp4")) return Format::kNvfp4;
  if (algorithm == "w4a16_nvfp4") return Format::kNvfp4WeightOnly;
  if (algorithm.starts_with("w4a8") || algorithm == "w4afp8") return Format::kW4a8;
  if (algorithm.starts_with("w8a8")) return Format::kInt8;
  if (algorithm == "bitsandbytes")
    return settings.flag({"load_in_4bit"}) == true ? Format::kInt4WeightOnly
                                                   : Format::kInt8WeightOnly;
  if (!has_any(algorithm, {"awq", "gptq", "auto-round"})) return std::nullopt;
  const int bits = settings.count_or({"bits", "w_bit"}, 4);
  if (bits == 8) return Format::kInt8WeightOnly;
  return bits == 4 ? std::optional(Format::kInt4WeightOnly) : std::nullopt;
}

/// These return false if they meet a format that is not modelled, which then stays as it was.
bool apply_listed_layers(const Fields& listed, FormatMap& formats) {
  bool known = true;
  for (const Value& entry : listed.entries()) {
    const Fields settings(&entry);
    const auto format = algorithm_format(algorithm_of(settings), settings);
    if (format) formats.set_module(entry.key, *format);
    known = known && format;
  }
  return known;
}

bool apply_config_groups(const Fields& groups, FormatMap& formats) {
  bool known = !groups.entries().empty();
  for (const Value& group : groups.entries()) {
    const auto format = group_format(Fields(&group));
    known = known && format;
    if (!format) continue;
    for (const Value& target : Fields(&group).list({"targets"}))
      formats.set_module(target.text == "Linear" ? "" : std::string_view(target.text), *format);
  }
  return known;
}

bool apply_algorithm(const QuantizationSources& sources, const Fields& settings,
                     FormatMap& formats) {
  if (const Fields listed = settings.section({"quantized_layers"})) {
    // Layers that are not listed keep the format that the checkpoint had before.
    if (sources.in_config.text({"quant_method"}) == "fp8")
      formats.set(kAllGroups, fp8_format(sources.in_config));
    return apply_listed_layers(listed, formats);
  }
  const std::string algorithm = algorithm_of(settings);
  bool known = true;
  if (algorithm == "mxfp4") {
    formats.set(kExperts, Format::kMxfp4WeightOnly);
  } else if (const auto format = algorithm_format(algorithm, sources.in_config)) {
    formats.set(kAllGroups, *format);
  } else {
    known = apply_config_groups(settings.section({"config_groups"}), formats);
  }
  if (settings.text({"expert_dtype"}) == "fp4" ||
      sources.language_model.text({"expert_dtype"}) == "fp4") {
    formats.set(kExperts, Format::kMxfp4WeightOnly);
  }
  for (const Value& entry : settings.section({"layer_quant_config"}).entries())
    if (const auto format = quark_format(Fields(&entry))) formats.set_module(entry.key, *format);
  for (const std::string_view list : {"exclude", "exclude_modules", "ignore", "ignored_layers",
                                      "llm_int8_skip_modules", "modules_to_not_convert"}) {
    for (const Value& name : settings.list({list}))
      if (!name.text.empty()) formats.set_module(name.text, Format::kBf16);
  }
  return known;
}

std::optional<KvFormat> declared_kv(const Fields& settings) {
  const std::string name = lower_case(settings.text({"kv_cache_quant_algo", "kv_cache_scheme"}));
  if (name == "none") return KvFormat::kBf16;
  if (!settings.section({"export"}).list({"kv_cache_group"}).empty()) return KvFormat::kFp8;
  const Fields scheme = settings.section({"kv_cache_scheme"});
  if (scheme.count({"num_bits"}) != 8) return kv_format_named(name);
  return scheme.text({"type"}) == "int" ? KvFormat::kInt8 : KvFormat::kFp8;
}

}  // namespace

Precision read_precision(const QuantizationSources& sources, std::span<const Layer> layers,
                         std::vector<std::string>& warnings) {
  const Fields& settings =
      algorithm_of(sources.in_own_file).empty() ? sources.in_config : sources.in_own_file;
  FormatMap formats(sources.language_model, layers);
  if (!settings.entries().empty() && !apply_algorithm(sources, settings, formats)) {
    warnings.push_back(fmt::format(
        "{}quantization '{}' is not known, so its weights are taken as BF16; set "
        "engine.gemm_quant_mode and engine.moe_quant_mode to say what they are",
        settings.place({"quant_algo", "quant_method"}), printable(algorithm_of(settings))));
  }
  Precision precision = formats.by_majority();
  precision.declared_kv = declared_kv(sources.in_own_file);
  if (!precision.declared_kv) precision.declared_kv = declared_kv(sources.in_config);
  return precision;
}

}  // namespace servecast::model
