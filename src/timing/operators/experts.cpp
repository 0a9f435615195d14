#include <algorithm>

#include "base/spelling.h"
#include "timing/operators/tables.h"

namespace servecast::timing {
namespace {

using model::Format;

constexpr double kLowLatencyTokens = 128;  // up to which TensorRT-LLM runs its other NVFP4 kernel
constexpr int kDeepEpSms = 20;

/// The operators of the MoE layers. A kernel is one layer's.
class ExpertLayers {
 public:
  ExpertLayers(Tables& tables, Phase phase)
      : tables_(tables),
        settings_(tables.settings),
        model_(tables.setup.model),
        layout_(tables.setup.layout),
        experts_(model_.experts),
        phase_(phase) {}

  void add(std::vector<Operator>& operators) {
    std::vector<Operator> routed;
    std::vector<Operator> shared;
    model::Architecture alone = without_layers(model_);
    alone.experts.layers = 1;
    for (const model::Gemm& gemm : model::dense_gemms(alone, layout_)) {
      (gemm.name.starts_with("shared") ? shared : routed)
          .push_back({gemm.name, phase_, Driver::kTokens, gemm_kernel(tables_, gemm)});
    }
    if (!shared.empty()) {
      const double elements = 1.0 * model_.mlp_matrices() * experts_.shared_width / layout_.tensor;
      shared.push_back({"shared_act_gate", phase_, Driver::kTokens, tables_.moving(2 * elements)});
    }
    add_routed(routed);
    // A decode runs the shared expert on a stream of its own.
    if (phase_ == Phase::kDecode && !shared.empty()) {
      operators.push_back({"moe_overlap", phase_, Driver::kGroupTokens,
                           overlapped(chain(routed), chain(shared)) * experts_.layers});
      return;
    }
    routed.insert(routed.end(), shared.begin(), shared.end());
    for (Operator& one : routed)
      operators.push_back({one.name, phase_, one.driver, std::move(one.kernel) * experts_.layers});
  }

 private:
  std::string_view phase_name() const {
    return phase_ == Phase::kPrefill ? "context" : "generation";
  }
  bool is_trtllm() const { return tables_.setup.backend == Backend::kTrtllm; }

  /// One after another, by the tokens of the whole group.
  Kernel chain(const std::vector<Operator>& operators) const {
    Kernel sum;
    for (const Operator& one : operators)
      sum = std::move(sum) +
            on_share(one.kernel, one.driver == Driver::kTokens ? 1.0 / layout_.attention_data : 1);
    return sum;
  }

  void add_routed(std::vector<Operator>& routed) {
    const auto add = [&](std::string_view name, Driver driver, Kernel kernel) {
      routed.push_back({name, phase_, driver, std::move(kernel)});
    };
    if (settings_.moe_backend == "megamoe") {  // which moves the tokens too
      add("moe_pre_dispatch", Driver::kTokens, after_attention());
      const auto fused =
          tables_.find_curve("dsv4_megamoe_module_perf", wanted(phase_name()), bound());
      const double share = 1.0 / layout_.gpus_per_stage();
      add("moe", Driver::kGroupTokens,
          settled(fused ? std::optional(on_share(*fused, share)) : fused));
      return;
    }
    const bool spans_nodes =
        layout_.attention_data > 1 && layout_.moe_expert > tables_.setup.gpu.gpus_per_node;
    if (settings_.moe_backend == "deepep_moe" || spans_nodes) {
      if (std::optional<Kernel> exchange = all_to_all(); exchange || !spans_nodes) {
        add("moe_pre_dispatch", Driver::kTokens, after_attention());
        add("moe_all_to_all", Driver::kTokens, settled_exchange(std::move(exchange)));
        std::optional<Kernel> wide = wide_experts();
        add("moe", Driver::kGroupTokens, settled(wide ? std::move(wide) : fused_experts()));
        return;
      }
    }
    add("moe", Driver::kGroupTokens, settled(fused_experts()));
    add_gathers(routed);
  }

  double hidden_elements() const {
    return model_.hidden_size * model_.precision.collective_bytes_per_element / 2.0;
  }

  /// The all-reduce that ends the mixer before an MoE layer, where there is one.
  Kernel after_attention(Collective kind = Collective::kAllReduce) {
    return collective_kernel(tables_, kind, layout_.tensor, hidden_elements()) *
           std::min(1.0, 1.0 * mixer_layers(model_) / experts_.layers);
  }

  void add_gathers(std::vector<Operator>& routed) {
    using enum Collective;
    const int gpus = layout_.gpus_per_stage();
    const bool gathers = gpus > layout_.tensor;
    const bool scatters = gathers && tables_.setup.backend == Backend::kSglang;
    routed.push_back({"moe_pre_dispatch", phase_, Driver::kTokens,
                      after_attention(scatters ? kReduceScatter : kAllReduce)});
    routed.push_back({"moe_post_dispatch", phase_, Driver::kTokens,
                      collective_kernel(tables_, scatters ? kAllGather : kAllReduce, layout_.tensor,
                                        hidden_elements())});
    if (!gathers) return;
    // On Blackwell, TensorRT-LLM quantizes tokens before it gathers them.
    const Format format = model_.precision.experts;
    const bool quantizes = is_trtllm() &&
                           tables_.setup.gpu.generation == model::Generation::kBlackwell &&
                           (format == Format::kNvfp4 || table_dtype(format).starts_with("fp8"));
    const double sent = quantizes ? model::bytes_per_weight(format) / 2 : 1;
    routed.push_back({"moe_pre_dispatch", phase_, Driver::kGroupTokens,
                      collective_kernel(tables_, kAllGather, gpus, sent * hidden_elements())});
    routed.push_back({"moe_post_dispatch", phase_, Driver::kGroupTokens,
                      collective_kernel(tables_, kReduceScatter, gpus, hidden_elements())});
  }

  /// Of the busiest rank's experts, by the tokens of the group.
  BoundOf bound() const {
    const Format format = model_.precision.experts;
    const Bound unit = tables_.bound(2, tables_.tflops(format), model::bytes_per_weight(format));
    const double width = 1.0 * model_.mlp_matrices() * experts_.width / layout_.moe_tensor;
    const double input = model_.expert_input_size();
    return [=, top_k = experts_.top_k, local = 1.0 * experts_.count / layout_.moe_expert,
            ranks = layout_.moe_expert](const Size& size) {
      const double picks = size.count * top_k / ranks;
      return Bound{
          unit.math_ms * picks * input * width,
          unit.memory_ms * (picks * (2 * input + width) + input * width * std::min(local, picks))};
    };
  }

  /// Models that balance their experts by a bias route more evenly.
  std::vector<std::string_view> distributions() const {
    const bool is_plain = experts_.shared_width == 0 && model_.mlp.layers == 0;
    const bool is_skewed = !model_.has_latent_attention() && (is_plain || model_.gated_attention);
    if (is_skewed) return {"power_law_1.2", "uniform", "power_law_1.01", "balanced"};
    return {"power_law_1.01", "uniform", "power_law_1.2", "balanced"};
  }

  /// `last` is the value that ends the table's key, if it has one more.
  std::vector<Wanted> wanted(std::string_view last = "", const std::string& kernel = "") const {
    std::vector<Wanted> dtypes{{std::string(table_dtype(model_.precision.experts))}};
    if (settings_.moe_dtype.starts_with("w4")) dtypes.insert(dtypes.begin(), {settings_.moe_dtype});
    if (model_.precision.experts == Format::kW4a8) dtypes.push_back({"w4a16_mxfp4", true});
    std::vector<Wanted> keys;
    for (const Wanted& dtype : dtypes) {
      for (const std::string_view distribution : distributions()) {
        const std::string key =
            key_of(dtype.key, model_.expert_input_size(), experts_.width, experts_.top_k,
                   experts_.count, layout_.moe_tensor, layout_.moe_expert, distribution);
        keys.push_back({last.empty() ? key : key_of(key, last), dtype.is_stand_in, kernel});
      }
    }
    return keys;
  }

  std::optional<Kernel> fused_experts() {
    const std::string& kernel = settings_.moe_kernel_source;
    const bool asks_low_latency = kernel.ends_with("_min_latency");
    std::optional<Kernel> usual = tables_.find_curve(
        "moe_perf", wanted(asks_low_latency ? "latency" : "throughput", kernel), bound());
    if (!usual || !kernel.empty() || model_.precision.experts != Format::kNvfp4 || model_.plain_mlp)
      return usual;
    if (const std::optional<Kernel> quick =
            tables_.find_curve("moe_perf", wanted("latency"), bound())) {
      usual->cost = [few = quick->cost, many = usual->cost](const Size& size) {
        return size.count <= kLowLatencyTokens ? few(size) : many(size);
      };
    }
    return usual;
  }

  std::optional<Kernel> wide_experts() {
    if (!settings_.moe_kernel_source.empty()) return std::nullopt;
    if (is_trtllm())
      return tables_.find_curve("wideep_moe_perf", wanted(fmt::to_string(experts_.count)), bound());
    return tables_.find_curve(fmt::format("wideep_{}_moe_perf", phase_name()), wanted(), bound());
  }

  model::Setup one_layer() const {
    model::Setup layer = tables_.setup;
    layer.model = without_layers(model_);
    layer.model.experts.layers = 1;
    return layer;
  }

  Kernel settled(std::optional<Kernel> measured) {
    const double floor_us = tables_.constants.moe_floor_us + 2 * tables_.kernel_floor_us();
    return tables_.settle(
        "the experts", std::move(measured), bound(),
        {.floor_us = floor_us, .experts = fold(one_layer(), tables_.constants).experts});
  }

  /// To the experts and back, by one rank's tokens.
  BoundOf exchange_bound() const {
    const int peers = std::min(experts_.top_k, std::max(layout_.moe_expert - 1, 1));
    const double bytes =
        2 + std::clamp(model::bytes_per_weight(model_.precision.experts), 1.0, 2.0);
    const double token_ms = peers * bytes * model_.expert_input_size() /
                            tables_.setup.gpu.link_gb_per_second(layout_.moe_expert) / 1e6;
    return [token_ms](const Size& size) { return Bound{.memory_ms = size.count * token_ms}; };
  }

  Kernel settled_exchange(std::optional<Kernel> measured) {
    model::Setup layer = one_layer();
    layer.layout.attention_data = layout_.gpus_per_stage();
    layer.layout.tensor = layer.layout.pipeline = layer.layout.prefill_context = 1;
    return on_share(tables_.settle("the exchange of tokens", std::move(measured), exchange_bound(),
                                   {.communication = fold(layer, tables_.constants).communication}),
                    1.0 / layout_.tensor);
  }

  /// The sum of the first key that starts with each of `prefixes`; nothing unless all have one.
  std::optional<Kernel> all_of(std::string_view table, const std::vector<std::string>& prefixes) {
    Kernel sum;
    for (const std::string& prefix : prefixes) {
      std::vector<Wanted> keys{{prefix}};
      for (const std::string_view key : tables_.keys(table, key_of(prefix, "")))
        keys.push_back({std::string(key)});
      std::optional<Kernel> part = tables_.find_curve(table, keys, exchange_bound());
      if (!part) return std::nullopt;
      sum = std::move(sum) + *std::move(part);
    }
    return sum;
  }

  std::optional<Kernel> all_to_all() {
    const std::string shape = key_of(model_.expert_input_size(), experts_.top_k, experts_.count);
    const int ranks = layout_.moe_expert;
    if (is_trtllm()) {
      const Format format = model_.precision.experts;
      const auto step = [&](std::string_view kernel, std::string_view name) {
        return key_of(kernel, name, format == Format::kFp8Block ? "fp8" : table_dtype(format),
                      shape, ranks);
      };
      constexpr std::string_view kNvLinkTable = "trtllm_alltoall_perf";
      if (auto kernel = all_of(kNvLinkTable, {step("NVLinkOneSided", "alltoall_dispatch"),
                                              step("NVLinkOneSided", "alltoall_combine")}))
        return kernel;
      if (auto kernel = all_of(kNvLinkTable, {step("NVLinkTwoSided", "alltoall_prepare"),
                                              step("NVLinkTwoSided", "alltoall_dispatch"),
                                              step("NVLinkTwoSided", "alltoall_combine")}))
        return kernel;
    }
    const bool prefills = phase_ == Phase::kPrefill;
    const std::string mode =
        fmt::format("{}deepep_{}", is_trtllm() ? "trtllm_" : "", prefills ? "ht" : "ll");
    if (auto kernel = all_of("moe_a2a_perf", {key_of(mode, "dispatch", shape, ranks),
                                              key_of(mode, "combine", shape, ranks)}))
      return kernel;
    const std::string nodes = key_of(shape, ceil_div(ranks, 8));
    return prefills ? all_of("wideep_deepep_normal_perf", {key_of(nodes, kDeepEpSms)})
                    : all_of("wideep_deepep_ll_perf", {nodes});
  }

  Tables& tables_;
  const TableSettings& settings_;
  const model::Architecture& model_;
  const model::Layout& layout_;
  const model::Experts& experts_;
  Phase phase_;
};

}  // namespace

void add_experts(Tables& tables, std::vector<Operator>& operators) {
  if (!tables.setup.model.is_moe()) return;
  const std::string& backend = tables.settings.moe_backend;
  if (!backend.empty() && backend != "default" && backend != "deepep_moe" && backend != "megamoe")
    fail_usage("engine.moe_backend must be deepep_moe or megamoe, not {}", printable(backend));
  for (const Phase phase : {Phase::kPrefill, Phase::kDecode})
    ExpertLayers(tables, phase).add(operators);
}

}  // namespace servecast::timing
