#include <algorithm>

#include "timing/operators/tables.h"

namespace servecast::timing {
namespace {

constexpr int kResidualStreams = 4;  // of models with hyper-connections
constexpr double kHopStartMs = 0.01;

class Composer {
 public:
  explicit Composer(Tables& tables)
      : tables_(tables),
        model_(tables.setup.model),
        layout_(tables.setup.layout),
        hidden_(model_.hidden_size) {}

  std::vector<Operator> compose() && {
    add("embedding", tables_.moving(2 * hidden_));
    if (!model_.has_latent_attention()) add("embedding_ar", all_reduce(layout_.tensor));
    add("add_norm_1", tables_.moving(8 * hidden_) * mixer_layers(model_));
    for (const model::Attention& group : model_.attention)
      add_attention(tables_, group, operators_);
    add_recurrent(tables_, operators_);
    add("add_norm_2", tables_.moving(8 * hidden_) * (model_.mlp.layers + model_.experts.layers));
    add_mlp();
    add_experts(tables_, operators_);
    add_hyper_connections();
    add_links();
    add_head();
    return std::move(operators_);
  }

 private:
  void add(std::string_view name, const Kernel& kernel, Driver driver = Driver::kTokens) {
    add_to_both(operators_, name, driver, kernel);
  }
  bool is_ideal() const { return tables_.settings.mode == TableSettings::Mode::kSol; }

  Kernel all_reduce(int gpus) {
    return collective_kernel(tables_, Collective::kAllReduce, gpus,
                             hidden_ * model_.precision.collective_bytes_per_element / 2);
  }

  void add_mlp() {
    const int layers = model_.mlp.layers;
    const bool is_moe = model_.is_moe();
    // An MoE layer counts the all-reduce before it as its own.
    if (const int mixers = mixer_layers(model_) - model_.experts.layers; mixers > 0)
      add(is_moe ? "dense_attn_ar" : "ar_1", all_reduce(layout_.tensor) * mixers);
    if (layers == 0) return;
    model::Architecture alone = without_layers(model_);
    alone.mlp.layers = layers;
    for (const model::Gemm& gemm : model::dense_gemms(alone, layout_)) {
      const std::string_view among_experts =
          gemm.name == "ffn2_gemm" ? "dense_down_gemm" : "dense_gate_up_gemm";
      add(is_moe ? among_experts : gemm.name, gemm_kernel(tables_, gemm) * layers);
    }
    const double elements = 1.0 * model_.mlp_matrices() * model_.mlp.width / layout_.tensor;
    add(is_moe ? "dense_act_gate" : "act_gate", tables_.moving(2 * elements) * layers);
    add(is_moe ? "dense_ffn_ar" : "ar_2", all_reduce(layout_.tensor) * layers);
  }

  /// DeepSeek V4 and GLM-5.3-Flash mix several residual streams, twice in each layer.
  void add_hyper_connections() {
    const bool is_deepseek = model_.latent.output_rank > 0;
    if (!is_deepseek && (!model_.has_latent_attention() || model_.latent.rope_dim > 0)) return;
    const Kernel moving = tables_.moving(2 * 2 * (kResidualStreams + 1) * hidden_);
    const PassModel fitted{
        .floor_us = 2 * tables_.kernel_floor_us(),
        .activation_token_us = 1000 * moving.bound({1}).ms() / tables_.constants.bandwidth_share};
    for (const auto& [name, side] : {std::pair("mhc_pre", "pre"), std::pair("mhc_post", "post")}) {
      const std::string shape = key_of(side, model_.hidden_size, kResidualStreams);
      std::vector<Wanted> keys{{key_of(shape, "DeepseekV4ForCausalLM"), !is_deepseek}};
      if (!is_deepseek)
        keys.insert(keys.begin(), {key_of(shape, "Glm5NextForConditionalGeneration")});
      const auto measured = tables_.find_curve("mhc_module_perf", keys, moving.bound);
      add(name, tables_.settle(name, measured, moving.bound, fitted) * model_.layers);
    }
  }

  void add_links() {
    // Context-parallel ranks exchange about an all-reduce's worth in each attention layer.
    const int layers = mixer_layers(model_) - model_.recurrent.layers;
    for (const int gpus : {layout_.prefill_context, layout_.decode_context})
      if (gpus > 1) add("context_parallel_ar", all_reduce(gpus) * layers);
    const double token_ms =
        2 * hidden_ / tables_.setup.gpu.link_gb_per_second(layout_.gpus()) / 1e6;
    const Kernel hop{[token_ms, start_ms = is_ideal() ? 0 : kHopStartMs](const Size& size) {
                       return Cost::modelled(start_ms + size.count * token_ms);
                     },
                     [token_ms](const Size& size) { return Bound{0, size.count * token_ms}; }};
    add("p2p", hop * (layout_.pipeline - 1));
  }

  void add_head() {
    const model::Gemm head{1.0 * model_.vocabulary / layout_.tensor, hidden_, 1,
                           model::Format::kBf16, "logits_gemm"};
    add(head.name, gemm_kernel(tables_, head), Driver::kRequests);
    if (!is_ideal())
      add("sampling", tables_.moving(tables_.constants.sampling_bytes * model_.vocabulary),
          Driver::kRequests);
  }

  Tables& tables_;
  const model::Architecture& model_;
  const model::Layout& layout_;
  double hidden_;
  std::vector<Operator> operators_;
};

}  // namespace

std::vector<Operator> compose(Tables& tables) { return Composer(tables).compose(); }

}  // namespace servecast::timing
