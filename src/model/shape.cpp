#include "model/shape.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "base/units.h"
#include "config/scalar.h"

namespace servecast::model {
namespace {

using config::Value;

constexpr auto kPlainMlpFamilies =
    std::to_array<std::string_view>({"gpt2", "gpt_bigcode", "gpt_neox", "gptj", "nemotron",
                                     "nemotron_h", "opt", "phi", "starcoder2"});

class ShapeReader {
 public:
  ShapeReader(Fields config, std::string_view family, std::span<const Layer> layers)
      : config_(config), family_(family), layers_(layers) {}

  Architecture read() && {
    model_.layers = static_cast<int>(layers_.size());
    model_.hidden_size = config_.required({"hidden_size", "n_embd", "d_model"});
    model_.vocabulary = config_.required({"vocab_size", "padded_vocab_size"});
    model_.max_context = longest_context();
    model_.mtp_layers =
        config_.count({"num_nextn_predict_layers", "mtp_num_hidden_layers", "num_mtp_modules"});
    model_.gated_attention =
        config_.flag({"attn_output_gate", "attention_output_gate", "mla_use_output_gate"})
            .value_or(family_ == "qwen3_next");
    model_.plain_mlp = std::ranges::count(kPlainMlpFamilies, family_) > 0;
    read_own_fields();
    read_latent();
    read_tables();
    double mlp_width_sum = 0;
    for (int i = 0; i < model_.layers; ++i) {
      if (layers_[i].attends()) add_attention(attention_of(i));
      if (layers_[i].mixer == Mixer::kRecurrent) ++model_.recurrent.layers;
      if (layers_[i].feed_forward == FeedForward::kExperts) ++model_.experts.layers;
      if (layers_[i].feed_forward != FeedForward::kMlp) continue;
      ++model_.mlp.layers;
      mlp_width_sum += mlp_width(i);
    }
    if (model_.mlp.layers > 0) model_.mlp.width = bounded(mlp_width_sum / model_.mlp.layers);
    if (model_.recurrent.layers > 0) read_recurrent();
    if (model_.experts.layers > 0) read_experts();
    if (model_.attention.empty() && model_.recurrent.layers == 0)
      fail_run("{}no layer has attention or a recurrent state", config_.place({}));
    return std::move(model_);
  }

 private:
  /// For a size worked out from others.
  int bounded(double size) const {
    if (size < 0 || size > kMaxDimension)
      fail_run("{}its sizes come to {}, which no model has", config_.place({}), size);
    return static_cast<int>(std::lround(size));
  }

  /// As vLLM has it. A model card may tell its users to add YaRN, and to change nothing else.
  int longest_context() const {
    const int declared = config_.required({"max_position_embeddings", "n_positions", "max_seq_len",
                                           "seq_length", "model_max_length"});
    const Fields rope = config_.section({"rope_scaling", "rope_parameters"});
    const std::string_view type = rope.text({"rope_type", "type"});
    const Value* factor = rope.find({"factor"});
    // Gemma declares the stretched length.
    if (factor == nullptr || family_.starts_with("gemma") ||
        (type != "yarn" && type != "linear" && type != "dynamic"))
      return declared;
    const int original = rope.count_or({"original_max_position_embeddings"}, declared);
    return bounded(std::max<double>(declared, original * factor->as_number().value_or(1)));
  }

  /// A layer's number may have leading zeros.
  void read_own_fields() {
    own_fields_.assign(layers_.size(), Fields(nullptr));
    for (const Value& entry : config_.section({"per_layer_config"}).entries()) {
      const std::int64_t layer = config::parse_integer(entry.key, 10).value_or(-1);
      if (layer >= 0 && layer < model_.layers) own_fields_[layer] = Fields(&entry);
    }
  }

  std::string_view type_of(int layer) const {
    const Value* type = layer_item(config_, {"layer_types"}, layer);
    return type ? std::string_view(type->text) : "";
  }

  void read_latent() {
    Latent latent{.q_rank = config_.count({"q_lora_rank"}),
                  .kv_rank = config_.count({"kv_lora_rank"}),
                  .rope_dim = config_.count({"qk_rope_head_dim"}),
                  .output_rank = config_.count({"o_lora_rank"})};
    if (latent.output_rank > 0) {
      latent.kv_rank = bounded(config_.required({"head_dim"}) - latent.rope_dim);
      latent.output_groups = config_.required({"o_groups"});
    }
    if (latent.kv_rank > 0) model_.latent = latent;
  }

  void read_tables() {
    double rows = 0;
    for (const Value& table : config_.list({"engram_num_embeddings"})) rows += to_count(table);
    model_.table_millions = bounded(rows * config_.count({"engram_head_dim"}) / 1e6);
  }

  Attention heads_of(int layer) const {
    Attention heads{.layers = 1, .heads = config_.required({"num_attention_heads", "n_head"})};
    if (model_.has_latent_attention()) {
      const bool reduced = model_.latent.output_rank > 0;
      const int nope = reduced ? model_.latent.kv_rank : config_.required({"qk_nope_head_dim"});
      heads.kv_heads = 1;
      heads.head_dim = bounded(1.0 * nope + model_.latent.rope_dim);
      heads.value_dim = reduced ? heads.head_dim : config_.required({"v_head_dim"});
      return heads;
    }
    heads.kv_heads = usual_kv_heads(heads.heads);
    heads.head_dim = config_.count_or({"head_dim", "attention_head_dim", "kv_channels"},
                                      std::max(1, model_.hidden_size / heads.heads));
    const Fields block =
        Fields(layer_item(config_, {"block_configs"}, layer)).section({"attention"});
    if (const int group = block.count({"n_heads_in_group"}); group > 0)
      heads.kv_heads = std::max(1, heads.heads / group);
    if (layers_[layer].mixer == Mixer::kFullAttention) {
      heads.kv_heads = config_.count_or({"num_global_key_value_heads"}, heads.kv_heads);
      heads.head_dim = config_.count_or({"global_head_dim"}, heads.head_dim);
    } else {
      heads.heads = config_.count_or({"swa_num_attention_heads"}, heads.heads);
      heads.kv_heads = config_.count_or({"swa_num_key_value_heads"}, heads.kv_heads);
      heads.head_dim = config_.count_or({"swa_head_dim"}, heads.head_dim);
      heads.value_dim = config_.count({"swa_v_head_dim"});
    }
    const Fields own = own_fields_[layer];
    heads.heads = own.count_or({"num_attention_heads"}, heads.heads);
    heads.kv_heads = own.count_or({"num_key_value_heads"}, heads.kv_heads);
    heads.head_dim = own.count_or({"head_dim"}, heads.head_dim);
    if (heads.value_dim == 0) heads.value_dim = config_.count_or({"v_head_dim"}, heads.head_dim);
    return heads;
  }

  int usual_kv_heads(int heads) const {
    if (const int stated = config_.count({"num_key_value_heads", "num_attention_groups"});
        stated > 0)
      return stated;
    // Falcon's and ChatGLM's counts hold only under their switches.
    if (config_.flag({"new_decoder_architecture"}) == true)
      return config_.count_or({"num_kv_heads"}, heads);
    if (config_.flag({"multi_query_attention"}) == true)
      return config_.count_or({"multi_query_group_num"}, 1);
    return config_.flag({"multi_query"}) == true ? 1 : heads;
  }

  Attention attention_of(int layer) {
    Attention one = heads_of(layer);
    if (layers_[layer].mixer == Mixer::kWindowAttention)
      one.window = own_fields_[layer].count_or(
          {"sliding_window"}, config_.required({"sliding_window", "attention_chunk_size"}));
    if (one.window >= model_.max_context) one.window = 0;
    one.stride = one.window == 0 ? 1 : 0;
    if (const Value* ratio = layer_item(config_, {"compress_ratios"}, layer);
        ratio && one.window > 0)
      one.stride = to_count(*ratio);
    one.stride = config_.section({"compress_rates"}).count_or({type_of(layer)}, one.stride);
    const auto sources = config_.list({"kv_source_layer_ids"});
    if ((one.stride > 0 && !sources.empty() && !lists_layer(sources, layer)) ||
        (layer > 0 && layer >= model_.layers - config_.count({"num_kv_shared_layers"}))) {
      one.borrowers = 1;
    }
    if (one.stride > 0) add_sparsity(one, layer);
    return one;
  }

  void add_sparsity(Attention& one, int layer) {
    if (const Fields blocks = config_.section({"sparse_attention_config"})) {
      const Value* sparse = layer_item(blocks, {"sparse_attention_freq"}, layer);
      if (blocks.flag({"use_sparse_attention"}) == false || (sparse && to_count(*sparse) == 0))
        return;
      model_.indexer = {blocks.required({"sparse_num_index_heads"}),
                        blocks.required({"sparse_index_dim"})};
      one.top_k = bounded(1.0 * blocks.required({"sparse_topk_blocks"}) *
                          blocks.required({"sparse_block_size"}));
      one.indexers = 1;
      return;
    }
    const double in_blocks =
        type_of(layer) != "indexed_attention"
            ? 0
            : 1.0 * config_.count({"index_topk_blocks"}) * config_.count({"index_block_size"});
    const int top_k = config_.count_or({"index_topk"}, bounded(in_blocks));
    constexpr int kLongestSparseStride = 4;  // more compressed layers read every entry
    if (top_k == 0 || one.stride > kLongestSparseStride) return;
    model_.indexer = {config_.required({"index_n_heads"}), config_.required({"index_head_dim"})};
    one.top_k = top_k;
    one.indexers = has_own_index(layer) ? 1 : 0;
  }

  bool has_own_index(int layer) const {
    if (const Value* type = layer_item(config_, {"indexer_types"}, layer))
      return type->text != "shared";
    const auto sources = config_.list({"index_source_layer_ids"});
    if (!sources.empty()) return lists_layer(sources, layer);
    return layer % config_.count_or({"index_topk_freq"}, 1) == 0;
  }

  void add_attention(const Attention& one) {
    const auto shape = [](Attention group) {
      group.layers = group.indexers = group.borrowers = 0;
      return group;
    };
    const auto group = std::ranges::find(model_.attention, shape(one), shape);
    if (group == model_.attention.end()) {
      model_.attention.push_back(one);
      return;
    }
    ++group->layers;
    group->indexers += one.indexers;
    group->borrowers += one.borrowers;
  }

  double mlp_width(int layer) const {
    const Fields block = Fields(layer_item(config_, {"block_configs"}, layer)).section({"ffn"});
    if (const Value* factor = block.find({"ffn_mult"})) {
      const double width =
          std::floor(2 * factor->as_number().value_or(-1) * model_.hidden_size / 3);
      return 256.0 * ceil_div(bounded(width), 256);
    }
    if (const int own = own_fields_[layer].count({"intermediate_size"}); own > 0) return own;
    const Fields::Names names = {"intermediate_size", "ffn_dim", "ffn_hidden_size", "n_inner"};
    if (const int width = config_.count({"intermediate_size_mlp", "dense_intermediate_size"});
        width > 0)
      return width;
    return model_.plain_mlp && config_.count(names) == 0 ? 4.0 * model_.hidden_size
                                                         : config_.required(names);
  }

  void read_recurrent() {
    Recurrent& mixer = model_.recurrent;
    if (const Fields kda = config_.section({"linear_attn_config"})) {
      mixer.key_heads = mixer.value_heads = kda.required({"num_heads"});
      mixer.key_dim = mixer.value_dim = kda.required({"head_dim"});
      mixer.conv_kernel = kda.required({"short_conv_kernel_size"});
    } else if (const int state = config_.count({"ssm_state_size", "mamba_d_state"}); state > 0) {
      mixer.key_heads = config_.count_or({"n_groups", "mamba_n_groups"}, 1);
      mixer.key_dim = state;
      mixer.value_dim = config_.count_or({"mamba_head_dim", "mamba_d_head"}, 64);
      const double inner =
          1.0 * config_.count_or({"mamba_expand", "expand"}, 2) * model_.hidden_size;
      mixer.value_heads = config_.count_or({"mamba_num_heads", "mamba_n_heads"},
                                           bounded(std::ceil(inner / mixer.value_dim)));
      mixer.conv_kernel = config_.required({"conv_kernel", "mamba_d_conv"});
    } else {
      mixer.key_heads = config_.required({"linear_num_key_heads"});
      mixer.key_dim = config_.required({"linear_key_head_dim"});
      mixer.value_heads = config_.required({"linear_num_value_heads"});
      mixer.value_dim = config_.required({"linear_value_head_dim"});
      mixer.conv_kernel = config_.required({"linear_conv_kernel_dim"});
    }
  }

  void read_experts() {
    Experts& experts = model_.experts;
    const Fields::Names top_k = {"num_experts_per_tok",
                                 "num_experts_per_token",
                                 "top_k_experts",
                                 "moe_top_k",
                                 "moe_topk",
                                 "moe_k"};
    experts.count = expert_count(config_);
    experts.top_k = config_.required(top_k);
    if (experts.top_k > experts.count) {
      fail_run("{}a token goes to {} experts, but there are only {}", config_.place(top_k),
               experts.top_k, experts.count);
    }
    experts.width = config_.required({"moe_intermediate_size", "intermediate_size"});
    experts.latent_size = config_.count({"moe_latent_size", "routed_expert_hidden_size"});
    const double shared = config_.count({"n_shared_experts", "num_shared_experts"});
    experts.shared_width =
        config_.count_or({"moe_shared_expert_intermediate_size", "shared_expert_intermediate_size",
                          "shared_intermediate_size", "share_expert_dim"},
                         bounded(shared * experts.width));
    if (config_.flag({"enable_moe_block"}) == true)  // Gemma 4 keeps its MLP beside the experts
      experts.shared_width = config_.required({"intermediate_size"});
  }

  Fields config_;
  std::string_view family_;
  std::span<const Layer> layers_;
  std::vector<Fields> own_fields_;  // by layer: those in which it differs from the rest
  Architecture model_;
};

}  // namespace

Architecture read_shape(const Fields& config, std::string_view family,
                        std::span<const Layer> layers) {
  return ShapeReader(config, family, layers).read();
}

}  // namespace servecast::model
