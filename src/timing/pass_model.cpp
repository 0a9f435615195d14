#include "timing/pass_model.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "model/weights.h"

// Times are in microseconds throughout; rates are bytes or FLOPs per microsecond. Numbers written
// here are assumed or read from kernel measurements; those in `Constants` are fitted.

namespace servecast::timing {
namespace {

using model::Format;
using model::Generation;

constexpr double kPerGbPerSecond = 1e3;
constexpr double kPerTflops = 1e6;

struct FormatCosts {
  double weight_bytes = 2;
  double rate = 0;
  double activation_bytes = 2;
  double scaling_us = 0;  ///< the floor of the kernel that scales activations, if there is one
  bool w4a16 = false;
};

/// Per token of context, summed over layers.
struct AttentionWork {
  double bytes = 0;
  double decode_flops = 0;
  double prefill_flops = 0;

  void add(const AttentionWork& layer, double layers) {
    bytes += layer.bytes * layers;
    decode_flops += layer.decode_flops * layers;
    prefill_flops += layer.prefill_flops * layers;
  }
};

class Folder {
 public:
  Folder(const model::Setup& setup, const Constants& constants)
      : model_(setup.model),
        gpu_(setup.gpu),
        layout_(setup.layout),
        backend_(setup.backend),
        query_rows_(1 + setup.drafter.drafts),
        constants_(constants),
        bandwidth_(constants.bandwidth_share * gpu_.memory_gb_per_second * kPerGbPerSecond),
        peak_(gpu_.bf16_tflops * kPerTflops) {}

  PassModel fold() const {
    PassModel pass{.prompt_share = 1.0 / layout_.prefill_context,
                   .experts = experts(),
                   .communication = communication(),
                   .host_us = host_us()};
    if (backend_ == Backend::kVllm) {
      pass.piecewise_tokens = 512;
      pass.piecewise_host_us = constants_.piecewise_host_factor * pass.host_us;
    }
    pass.floor_us =
        floor_us(fold_gemms(pass, model::dense_gemms(model_, layout_),
                            constants_.activation_bytes * layers() * model_.hidden_size));
    fold_logits_and_recurrence(pass);
    fold_attention(pass);
    return pass;
  }

  PassModel fold(const model::Gemm& gemm) const {
    PassModel pass;
    pass.floor_us = fold_gemms(pass, {gemm}, 0);
    return pass;
  }

 private:
  bool is(Generation generation) const { return gpu_.generation == generation; }

  double on_blackwell(double factor) const { return is(Generation::kBlackwell) ? factor : 1; }

  double by_backend(double trtllm, double vllm, double sglang) const {
    if (backend_ == Backend::kTrtllm) return trtllm;
    return backend_ == Backend::kVllm ? vllm : sglang;
  }

  template <typename Predicate>
  int attention_layers(Predicate counts) const {
    int layers = 0;
    for (const model::Attention& group : model_.attention)
      if (counts(group)) layers += group.layers;
    return layers;
  }
  int attention_layers() const {
    return attention_layers([](const model::Attention& /*group*/) { return true; });
  }

  /// Pairs of a mixer and an MLP. Some models call each half a layer, and some leave halves out.
  double layers() const {
    return (attention_layers() + model_.recurrent.layers + model_.mlp.layers +
            model_.experts.layers) /
           2.0;
  }

  double bf16_rate() const {
    if (is(Generation::kAmpere) || is(Generation::kBlackwellRtx)) return 0.8 * peak_;
    return (is(Generation::kAda) ? 0.6 : constants_.bf16_share) * peak_;
  }

  FormatCosts costs(Format format) const {
    if (format == Format::kBf16) return {.rate = bf16_rate()};
    double bytes = model::bytes_per_weight(format);
    if (bytes == 0.5) bytes = 0.53;  // with scales
    if (!has_native_math(gpu_, format)) {
      // Weights are widened once for each tile of rows, which large batches hardly feel.
      return {.weight_bytes = bytes, .rate = 0.8 * bf16_rate(), .w4a16 = bytes < 1};
    }
    // Kernels have not been seen to gain from more than twice the rate per halving.
    if (format == Format::kNvfp4) {
      const double peak = std::min(gpu_.fp4_tflops * kPerTflops, 4 * peak_);
      return {bytes, constants_.nvfp4_share * peak, bytes, constants_.nvfp4_gemm_floor_us};
    }
    const double tflops = format == Format::kInt8 ? gpu_.int8_tops : gpu_.fp8_tflops;
    const bool block = format == Format::kFp8Block;
    const double share = block ? constants_.fp8_block_share : constants_.fp8_share;
    return {.weight_bytes = bytes,
            .rate = share * std::min(tflops * kPerTflops, 2 * peak_),
            .activation_bytes = 1,
            .scaling_us =
                block || format == Format::kFp8Dynamic ? constants_.dynamic_gemm_floor_us : 0};
  }

  double floor_us(double scaling_us) const {
    const int sparse = attention_layers([](const auto& group) { return group.top_k > 0; });
    double moe_us = constants_.moe_floor_us;
    if (backend_ == Backend::kTrtllm && costs(model_.precision.experts).w4a16)
      moe_us += constants_.trtllm_w4a16_moe_floor_us;
    const double sum_us =
        constants_.layer_floor_us * layers() + moe_us * model_.experts.layers +
        constants_.latent_floor_us * (model_.has_latent_attention() ? attention_layers() : 0) +
        constants_.sparse_floor_us * sparse +
        constants_.recurrent_floor_us * model_.recurrent.layers + scaling_us;
    return sum_us * on_blackwell(constants_.blackwell_floor_factor) *
           by_backend(constants_.trtllm_floor_factor, constants_.vllm_floor_factor, 1) *
           (is(Generation::kAmpere) ? 1.5 : 1);
  }

  /// Returns the floors of the kernels that scale their inputs.
  double fold_gemms(PassModel& pass, const std::vector<model::Gemm>& gemms,
                    double activation_bytes) const {
    double scaling_us = 0;
    for (const model::Gemm& gemm : gemms) {
      const FormatCosts format = costs(gemm.format);
      const double weights = gemm.outputs * gemm.inputs * gemm.layers;
      pass.gemms.read_us += weights * format.weight_bytes / bandwidth_;
      pass.gemms.math_us += 2 * weights / format.rate;
      activation_bytes += 2 * (gemm.outputs + gemm.inputs) * gemm.layers;
      if (format.scaling_us == 0) continue;
      activation_bytes += 4 * gemm.inputs * gemm.layers;
      scaling_us += format.scaling_us * gemm.layers;
    }
    pass.activation_token_us = activation_bytes / bandwidth_;
    return scaling_us;
  }

  void fold_logits_and_recurrence(PassModel& pass) const {
    const double head = 2.0 * model_.vocabulary * model_.hidden_size / layout_.tensor;
    pass.logits = {.read_us = head / bandwidth_, .math_us = head / bf16_rate()};
    pass.sampling_request_us = constants_.sampling_bytes * model_.vocabulary / bandwidth_;

    const model::Recurrent& mixer = model_.recurrent;
    const double byte_us = mixer.layers / (layout_.tensor * bandwidth_);
    const double values = 1.0 * mixer.value_heads * mixer.value_dim;
    pass.recurrent_request_us = 8 * values * mixer.key_dim * byte_us;
    pass.recurrent_token_us = 32 * (1.0 * mixer.key_heads * mixer.key_dim + values) * byte_us;
  }

  AttentionWork layer_work(const model::Attention& group) const {
    const double heads = model::per_rank(group.heads, layout_);
    const double element = model::bytes_per_element(model_.precision.kv);
    const double head_pair = group.head_dim + group.value_dim;
    const double flops = 2 * heads * head_pair;
    if (!model_.has_latent_attention())
      return {model::per_rank(group.kv_heads, layout_) * head_pair * element, flops, flops};
    const double entry = model_.latent.kv_rank + model_.latent.rope_dim;
    const double absorbed = entry + model_.latent.kv_rank;
    // Sparse prefill runs the decode kernel, which pads to 64 heads.
    const double prefill_flops =
        group.top_k > 0 ? constants_.sparse_prefill_factor * std::max(heads, 64.0) * absorbed
                        : flops;
    return {entry * element, 2 * heads * absorbed, prefill_flops};
  }

  Reach reach(std::int64_t tokens, const AttentionWork& work) const {
    const bool fp8_kv = model_.precision.kv == model::KvFormat::kFp8;
    const bool fp8_math = model_.precision.fp8_attention_math && gpu_.fp8_tflops > 0;
    const bool blackwell = is(Generation::kBlackwell);
    // vLLM and SGLang share their attention kernels; TensorRT-LLM has its own.
    const double hopper_fp8_factor = backend_ == Backend::kTrtllm
                                         ? constants_.trtllm_hopper_fp8_kv_factor
                                         : constants_.hopper_fp8_kv_factor;
    const double bandwidth = constants_.attention_bandwidth_share * gpu_.memory_gb_per_second *
                             kPerGbPerSecond *
                             (fp8_kv && is(Generation::kHopper) ? hopper_fp8_factor : 1);
    const double decode_rate =
        constants_.decode_attention_share * peak_ * (fp8_math && blackwell ? 2 : 1);
    const double prefill_rate =
        constants_.prefill_attention_share * peak_ * (fp8_math ? 1.15 : 1) * (blackwell ? 0.9 : 1);
    // With decode context parallelism a rank reads a share of the tokens, for as many more heads.
    return {.tokens = tokens,
            .decode_token_us = std::hypot(work.bytes / layout_.decode_context / bandwidth,
                                          query_rows_ * work.decode_flops / decode_rate),
            .prefill_pair_us = work.prefill_flops / layout_.prefill_context / prefill_rate};
  }

  void fold_attention(PassModel& pass) const {
    AttentionWork whole_context;
    std::map<std::int64_t, AttentionWork> windows;
    const double index_flops = 1.0 * model_.indexer.heads * model_.indexer.head_dim;
    const AttentionWork indexer{model_.indexer.head_dim + 4.0, index_flops, index_flops};
    for (const model::Attention& group : model_.attention) {
      const AttentionWork layer = layer_work(group);
      if (group.window > 0) windows[group.window].add(layer, group.layers);
      if (group.stride == 0) continue;
      const double stride = group.stride;
      AttentionWork& work =
          group.top_k > 0 ? windows[std::int64_t{group.top_k} * group.stride] : whole_context;
      work.add(layer, group.layers / stride);
      whole_context.add(indexer, group.indexers / stride);
    }
    pass.whole_context = reach(0, whole_context);
    for (const auto& [tokens, work] : windows) pass.windows.push_back(reach(tokens, work));
  }

  ExpertCosts experts() const {
    if (!model_.is_moe()) return {};
    const model::Experts& experts = model_.experts;
    const FormatCosts format = costs(model_.precision.experts);
    const double ranks = layout_.moe_expert;
    const double input = model_.expert_input_size();
    const double padded_width = 128.0 * ceil_div(experts.width / layout_.moe_tensor, 128);
    const double weights = model_.mlp_matrices() * input * padded_width * experts.layers;
    double bandwidth = bandwidth_;
    if (format.w4a16) bandwidth *= constants_.w4a16_expert_bandwidth_factor * on_blackwell(0.6);
    const double rate = has_native_math(gpu_, model_.precision.experts)
                            ? format.rate
                            : constants_.widened_expert_rate_factor * bf16_rate();
    const double row_us = 2 * weights / rate;
    return {.local_experts = experts.count / ranks,
            .picks_per_expert = 1.0 * experts.top_k / experts.count,
            .local_picks = experts.top_k / ranks * (1 + 0.09 * std::log2(ranks)),
            .imbalance = constants_.expert_imbalance * std::sqrt(2 * std::log(ranks)),
            .read_us = weights * format.weight_bytes / bandwidth,
            .padding_us = row_us * constants_.expert_padding_tokens,
            .math_us = row_us / constants_.expert_rate_factor,
            .routing_us = constants_.expert_routing_bytes * input * experts.layers / bandwidth_};
  }

  double link(int gpus) const { return gpu_.link_gb_per_second(gpus) * kPerGbPerSecond; }

  /// A collective starts more slowly once it leaves the node, or the rack that NVLink joins.
  double network_factor(int gpus) const {
    const bool leaves = gpus > std::max(gpu_.gpus_per_node, gpu_.gpus_per_rack);
    return leaves ? constants_.network_start_factor : 1;
  }

  double all_reduce_start_us(int gpus) const {
    if (gpu_.linked_by_pcie()) return 3.125 * gpus;
    return (3 + 0.7 * std::log2(gpus)) * on_blackwell(1.4) * network_factor(gpus);
  }

  double all_reduce_link_share(int gpus) const {
    if (!gpu_.linked_by_pcie()) {
      return constants_.all_reduce_link_share * on_blackwell(constants_.blackwell_link_factor);
    }
    if (gpus <= 2) return 0.6;
    return gpus <= 4 ? 0.275 : 0.2;
  }

  CommunicationCosts communication() const {
    const double token_bytes =
        1.0 * model_.precision.collective_bytes_per_element * model_.hidden_size;
    CommunicationCosts sum{.half_step_tokens = 0.5e6 / token_bytes};
    const auto add_all_reduces = [&](double count, int gpus) {
      if (gpus == 1) return;
      sum.start_us += count * all_reduce_start_us(gpus);
      sum.step_us += count * constants_.all_reduce_step_us * std::log2(gpus);
      sum.token_us +=
          count * 2 * token_bytes * (gpus - 1) / gpus / (all_reduce_link_share(gpus) * link(gpus));
    };
    add_all_reduces(2 * layers(), layout_.tensor);
    // Context-parallel ranks exchange about as much once more in each attention layer.
    add_all_reduces(attention_layers(), layout_.decode_context);
    add_all_reduces(attention_layers(), layout_.prefill_context);

    const int gpus = layout_.gpus_per_stage();
    if (gpus > layout_.tensor) {  // tokens travel to their experts and back
      const model::Experts& experts = model_.experts;
      const int peers = layout_.moe_expert > 1 ? std::min(gpus - 1, experts.top_k) : gpus - 1;
      const double bytes = 2 + costs(model_.precision.experts).activation_bytes;
      const double doubling_us =
          layout_.moe_expert > 1 ? constants_.dispatch_floor_us : constants_.gather_floor_us;
      sum.start_us += experts.layers * doubling_us * std::log2(gpus) * network_factor(gpus);
      sum.token_us += bytes * experts.layers * peers * model_.expert_input_size() /
                      (constants_.dispatch_link_share * link(gpus));
    }
    const double hops = layout_.pipeline - 1;
    sum.start_us += 10 * hops;
    sum.token_us += hops * 2 * model_.hidden_size / link(layout_.gpus());
    return sum;
  }

  double host_us() const {
    const double layer_us =
        by_backend(constants_.trtllm_host_layer_us, constants_.vllm_host_layer_us,
                   constants_.sglang_host_layer_us);
    return layer_us * (layers() + constants_.host_moe_factor * model_.experts.layers) *
           (gpu_.grace_host ? 1.3 : 1);
  }

  const model::Architecture& model_;
  const model::Gpu& gpu_;
  const model::Layout& layout_;
  Backend backend_;
  int query_rows_;  ///< of a decode, which share one reading of its cache
  const Constants& constants_;
  double bandwidth_;
  double peak_;
};

}  // namespace

bool has_native_math(const model::Gpu& gpu, Format format) {
  switch (format) {
    case Format::kBf16:
      return true;
    case Format::kFp8Static:
    case Format::kFp8Dynamic:
    case Format::kFp8Block:
    case Format::kW4a8:
      return gpu.fp8_tflops > 0;
    case Format::kInt8:
      return gpu.int8_tops > 0;
    case Format::kNvfp4:
      return gpu.fp4_tflops > 0;
    default:
      return false;
  }
}

PassModel fold(const model::Setup& setup, const Constants& constants) {
  return Folder(setup, constants).fold();
}

PassModel fold_gemm(const model::Setup& setup, const Constants& constants,
                    const model::Gemm& gemm) {
  return Folder(setup, constants).fold(gemm);
}

}  // namespace servecast::timing
