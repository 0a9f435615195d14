#include <algorithm>

#include "timing/operators/tables.h"

namespace servecast::timing {
namespace {

using perfdata::Position;

/// The convolution and the recurrence of one layer.
class RecurrentKernels {
 public:
  explicit RecurrentKernels(Tables& tables)
      : tables_(tables),
        model_(tables.setup.model),
        mixer_(model_.recurrent),
        heads_(model::per_rank(mixer_.value_heads, tables.setup.layout)),
        values_per_key_(mixer_.value_heads / std::max(mixer_.key_heads, 1)) {}

  Kernel stage(std::string_view name, Phase phase) {
    const bool is_conv = name == "conv";
    const double channels = 2.0 * mixer_.key_dim / std::max(values_per_key_, 1) + mixer_.value_dim;
    const double token_bytes =
        is_conv ? 2 * channels * (mixer_.conv_kernel + 2) : 2 * (channels + mixer_.value_dim);
    const double state_bytes = is_conv ? 0 : 8.0 * mixer_.key_dim * mixer_.value_dim;
    const double byte_ms = tables_.bound(0, 1, 1).memory_ms;
    // A prefill writes the state after every 64 tokens.
    const auto least_ms = [=](const Position& at) {
      return at[0] * at[2] * (at[1] * token_bytes + state_bytes * (1 + at[1] / 128)) * byte_ms;
    };
    const auto position = [heads = heads_, phase](const Size& size) {
      return Position{heads, phase == Phase::kPrefill ? size.length : 1, size.count};
    };
    std::optional<Kernel> kernel;
    if (const auto found = tables_.find(table(), wanted(name, phase), {least_ms})) {
      kernel = {.cost = [grid = found->grid,
                         position](const Size& size) { return grid->at(position(size)); },
                .tables = found->tables};
    }
    const BoundOf bound = [=](const Size& size) { return Bound{0, least_ms(position(size))}; };
    // Nobody has measured Mamba-2's recurrence, so it is modelled as norms are.
    if (!kernel && is_mamba() && !is_conv &&
        tables_.settings.mode == TableSettings::Mode::kSilicon) {
      kernel = {[moving = tables_.moving(1).cost, bound, byte_ms](const Size& size) {
        return moving({bound(size).memory_ms / byte_ms});
      }};
    }
    return tables_.settle(is_conv ? "the convolution" : "the recurrence", std::move(kernel), bound,
                          fitted(is_conv), phase);
  }

 private:
  bool is_mamba() const { return !model_.gated_attention && !model_.has_latent_attention(); }

  std::string_view table() const {
    if (is_mamba()) return "mamba2_perf";
    return model_.has_latent_attention() ? "kda_perf" : "gdn_perf";
  }

  /// The kernels do not see the model's width, so another model's rows can stand in.
  std::vector<Wanted> wanted(std::string_view stage, Phase phase) {
    const std::string shape =
        key_of(stage, phase == Phase::kPrefill ? "context" : "generation", mixer_.conv_kernel,
               mixer_.key_dim, mixer_.value_dim, values_per_key_, "");
    std::vector<Wanted> keys{{shape + fmt::to_string(model_.hidden_size)}};
    for (const std::string_view key : tables_.keys(table(), shape))
      keys.push_back({std::string(key), true});
    return keys;
  }

  PassModel fitted(bool is_conv) const {
    if (is_conv) return {.floor_us = tables_.kernel_floor_us()};
    model::Setup layer = tables_.setup;
    layer.model = without_layers(model_);
    layer.model.recurrent.layers = 1;
    const PassModel whole = fold(layer, tables_.constants);
    return {.floor_us = tables_.constants.recurrent_floor_us,
            .recurrent_request_us = whole.recurrent_request_us,
            .recurrent_token_us = whole.recurrent_token_us};
  }

  Tables& tables_;
  const model::Architecture& model_;
  const model::Recurrent& mixer_;
  double heads_;
  int values_per_key_;
};

}  // namespace

void add_recurrent(Tables& tables, std::vector<Operator>& operators) {
  const model::Setup& setup = tables.setup;
  const int layers = setup.model.recurrent.layers;
  if (layers == 0) return;
  model::Architecture alone = without_layers(setup.model);
  alone.recurrent.layers = layers;
  for (const model::Gemm& gemm : model::dense_gemms(alone, setup.layout))
    add_to_both(operators, gemm.name, Driver::kTokens, gemm_kernel(tables, gemm) * layers);
  RecurrentKernels kernels(tables);
  for (const auto& [name, stage] : {std::pair("conv1d", "conv"), std::pair("recurrence", "scan")}) {
    operators.push_back(
        {name, Phase::kPrefill, Driver::kSequences,
         kernels.stage(stage, Phase::kPrefill) * (1.0 * layers / setup.layout.prefill_context)});
    operators.push_back(
        {name, Phase::kDecode, Driver::kOwnTokens, kernels.stage(stage, Phase::kDecode) * layers});
  }
}

}  // namespace servecast::timing
