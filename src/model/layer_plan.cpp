#include "model/layer_plan.h"

#include <algorithm>

#include "base/error.h"
#include "base/spelling.h"

namespace servecast::model {
namespace {

using config::Value;

bool is_every(int period, int layer) { return (layer + 1) % period == 0; }

Mixer mixer_named(const Value& type) {
  const auto has = [&](std::string_view part) { return type.text.find(part) != std::string::npos; };
  if (has("linear") || has("mamba")) return Mixer::kRecurrent;
  if (has("sliding") || has("chunked") || has("compressed")) return Mixer::kWindowAttention;
  if (has("attention")) return Mixer::kFullAttention;
  fail_run(
      "{}layers of type {} are not modelled; known are attention, sliding_attention, "
      "chunked_attention, linear_attention and mamba",
      type.place.prefix(), type.describe());
}

bool is_recurrent(const Fields& config, int layer) {
  const auto kda_layers = config.section({"linear_attn_config"}).list({"kda_layers"});
  if (!kda_layers.empty()) return lists_layer(kda_layers, layer + 1);
  if (const int period = config.count({"full_attention_interval"}); period > 0)
    return !is_every(period, layer);
  if (const int period = config.count({"attn_layer_period"}); period > 0)
    return layer % period != config.count({"attn_layer_offset"});
  const auto attention_layers = config.list({"attn_layer_indices"});
  return !attention_layers.empty() && !lists_layer(attention_layers, layer);
}

bool is_windowed(const Fields& config, int layer) {
  if (const Value* item = layer_item(config, {"hybrid_layer_pattern"}, layer))
    return to_count(*item) == 1;
  if (config.count({"attention_chunk_size"}) > 0)
    return !is_every(config.count_or({"no_rope_layer_interval"}, 4), layer);
  if (config.count({"sliding_window"}) == 0 || config.flag({"use_sliding_window"}) == false)
    return false;
  if (const int period = config.count({"sliding_window_pattern"}); period > 0)
    return !is_every(period, layer);
  return layer >= config.count({"max_window_layers"});
}

Mixer mixer_of(const Fields& config, int layer) {
  if (const Value* type = layer_item(config, {"layer_types"}, layer)) return mixer_named(*type);
  if (is_recurrent(config, layer)) return Mixer::kRecurrent;
  return is_windowed(config, layer) ? Mixer::kWindowAttention : Mixer::kFullAttention;
}

bool has_experts(const Fields& config, int layer) {
  if (expert_count(config) <= 1 || config.flag({"enable_moe_block"}) == false) return false;
  if (const Value* type = layer_item(config, {"mlp_layer_types"}, layer))
    return type->text != "dense";
  if (const Value* item = layer_item(config, {"moe_layer_freq"}, layer)) return to_count(*item) > 0;
  const int leading_dense =
      config.count({"first_k_dense_replace", "num_dense_layers", "moe_layer_start_index"});
  const int step = config.count_or(
      {"decoder_sparse_step", "interleave_moe_layer_step", "expert_layer_period"}, 1);
  return layer >= leading_dense && !lists_layer(config.list({"mlp_only_layers"}), layer) &&
         layer % config.count_or({"moe_layer_freq"}, 1) == 0 && is_every(step, layer);
}

/// Nemotron-H gives each layer one block, as a letter or a word.
Layer single_block(std::string_view block, const std::string& place) {
  if (block == "M" || block == "mamba" || block == "linear_attention")
    return {.mixer = Mixer::kRecurrent};
  if (block == "*" || block == "attention" || block == "full_attention")
    return {.mixer = Mixer::kFullAttention};
  if (block == "-" || block == "mlp") return {.feed_forward = FeedForward::kMlp};
  if (block == "E" || block == "moe") return {.feed_forward = FeedForward::kExperts};
  fail_run(
      "{}blocks of type '{}' are not modelled; known are mamba (M), attention (*), mlp (-) "
      "and moe (E)",
      place, printable(block));
}

Layer layer_of(const Fields& config, int layer) {
  if (const Value* item = layer_item(config, {"block_configs"}, layer)) {  // pruned by a search
    const auto kept = [&](std::string_view block) {
      return Fields(item).section({block}).flag({"no_op"}) != true;
    };
    return {kept("attention") ? Mixer::kFullAttention : Mixer::kNone,
            kept("ffn") ? FeedForward::kMlp : FeedForward::kNone};
  }
  return {mixer_of(config, layer),
          has_experts(config, layer) ? FeedForward::kExperts : FeedForward::kMlp};
}

}  // namespace

int expert_count(const Fields& config) {
  return config.count({"num_local_experts", "n_routed_experts", "moe_num_experts", "num_experts"});
}

bool lists_layer(std::span<const Value> layers, int layer) {
  return std::ranges::any_of(layers, [&](const Value& item) { return to_count(item) == layer; });
}

const Value* layer_item(const Fields& config, Fields::Names names, int layer) {
  const auto items = config.list(names);
  if (items.empty()) return nullptr;
  if (layer >= std::ssize(items)) {
    fail_run("{}{} has {} items, but needs one for each layer", config.place(names), *names.begin(),
             items.size());
  }
  return &items[layer];
}

std::vector<Layer> plan_layers(const Fields& config) {
  const std::string_view letters = config.text({"hybrid_override_pattern"});
  const auto words = config.list({"layers_block_type"});
  auto count = static_cast<int>(letters.empty() ? words.size() : letters.size());
  if (count == 0) count = config.required({"num_hidden_layers", "n_layer", "num_layers"});
  if (count > kMaxLayers) {
    fail_run("{}{} layers are past the limit of {}", config.place({"num_hidden_layers"}), count,
             kMaxLayers);
  }
  std::vector<Layer> layers(count);
  for (int i = 0; i < count; ++i) {
    if (!letters.empty()) {
      layers[i] = single_block(letters.substr(i, 1), config.place({"hybrid_override_pattern"}));
    } else if (!words.empty()) {
      layers[i] = single_block(words[i].text, words[i].place.prefix());
    } else {
      layers[i] = layer_of(config, i);
    }
  }
  return layers;
}

}  // namespace servecast::model
