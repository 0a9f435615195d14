#include "model/afd.h"

#include <fmt/ranges.h>

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/spelling.h"
#include "model/layout.h"
#include "model/no_room.h"
#include "model/weights.h"

namespace servecast::model {
namespace {

using Problem = std::optional<std::string>;

/// The model's own MTP layer is split like its others; any other drafter runs beside attention.
bool is_split(const Drafter& drafter) {
  return drafter.kind == Drafter::Kind::kMtp && !drafter.model;
}

/// The values of one size, up to `most`, with which a layout `works`.
template <typename Works>
std::vector<int> working(AfdLayout layout, int AfdLayout::* size, int most, Works works) {
  std::vector<int> values;
  for (layout.*size = 1; layout.*size <= most; ++(layout.*size))
    if (works(layout)) values.push_back(layout.*size);
  return values;
}

Problem attention_problem(const Setup& whole, const AfdLayout& layout) {
  if (whole.gpu.gpus_per_node % layout.attention_tensor != 0)
    return fmt::format("it does not divide the {} GPUs of a node", whole.gpu.gpus_per_node);
  const Setup side = attention_side(whole, layout);
  return layout_problem(side.model, side.layout);
}

Problem ffn_problem(const Setup& whole, const AfdLayout& layout) {
  const int gpus = layout.ffn_gpus(whole.gpu);
  if (!whole.model.is_moe())
    return layout.ffn_expert == 1 ? Problem() : Problem("the model has no experts");
  if (gpus % layout.ffn_expert != 0) return fmt::format("it does not divide the {} FFN GPUs", gpus);
  if (whole.model.experts.count % layout.ffn_expert != 0)
    return fmt::format("it does not divide the {} experts", whole.model.experts.count);
  Setup side = ffn_side(whole, layout);
  side.layout.attention_data = layout.ffn_nodes;
  return layout_problem(side.model, side.layout);
}

double ffn_bytes(const Setup& whole, const AfdLayout& layout) {
  const Setup side = ffn_side(whole, layout);
  return weights_bytes(side.model, side.layout) + whole.gpu.runtime_overhead_gib * kGiB;
}

void check_ffn_memory(const Setup& whole, const AfdLayout& layout) {
  constexpr int kMostNodes = 64;
  const auto fits = [&](const AfdLayout& tried) {
    return !ffn_problem(whole, tried) && ffn_bytes(whole, tried) <= whole.gpu.memory_bytes();
  };
  if (fits(layout)) return;
  std::string remedy = "Use a narrower precision or a larger GPU";
  for (AfdLayout larger = layout; ++larger.ffn_nodes <= kMostNodes;) {
    const auto sizes = working(larger, &AfdLayout::ffn_expert, larger.ffn_gpus(whole.gpu), fits);
    if (sizes.empty()) continue;
    remedy = fmt::format("It fits with n_f_nodes {} and f_moe_ep_size {}", larger.ffn_nodes,
                         sizes.back());
    break;
  }
  fail_for_room(
      "the FFN side of {} does not fit {} x {}: each GPU needs {:.1f} GB and has {:.1f} GB. {}",
      printable(whole.model.name), layout.ffn_gpus(whole.gpu), printable(whole.gpu.name),
      ffn_bytes(whole, layout) / 1e9, whole.gpu.memory_bytes() / 1e9, remedy);
}

}  // namespace

Setup attention_side(Setup whole, const AfdLayout& layout) {
  if (const auto drafter = drafter_setup(whole); drafter && !is_split(whole.drafter))
    whole.drafter.model = drafter->model;
  whole.model.mlp = {};
  whole.model.experts = {};
  whole.layout = {.tensor = layout.attention_tensor};
  return whole;
}

Setup ffn_side(Setup whole, const AfdLayout& layout) {
  Architecture& model = whole.model;
  model.attention.clear();
  model.latent = {};
  model.indexer = {};
  model.recurrent = {};
  model.vocabulary = model.table_millions = 0;
  if (!is_split(whole.drafter)) whole.drafter = {};
  const int gpus = layout.ffn_gpus(whole.gpu);
  whole.layout = {.tensor = gpus};
  if (model.is_moe()) {
    whole.layout = {.tensor = whole.gpu.gpus_per_node,
                    .moe_tensor = gpus / layout.ffn_expert,
                    .moe_expert = layout.ffn_expert};
  }
  return whole;
}

std::string describe_ffn(const Setup& whole, const AfdLayout& layout) {
  const std::string gpus = fmt::format("{} GPUs", layout.ffn_gpus(whole.gpu));
  return layout.ffn_expert > 1 ? fmt::format("{} at EP {}", gpus, layout.ffn_expert) : gpus;
}

void check_afd_layout(const Setup& whole, const AfdLayout& layout) {
  const auto check = [&](std::string_view key, int AfdLayout::* size, int most, auto problem_of) {
    const Problem problem = problem_of(whole, layout);
    if (!problem) return;
    const std::vector<int> values = working(
        layout, size, most, [&](const AfdLayout& tried) { return !problem_of(whole, tried); });
    fail_run("{} cannot run with {} {}: {}. {}", printable(whole.model.name), key, layout.*size,
             *problem,
             values.empty() ? "No value works on these nodes; try a power of two for n_f_nodes"
                            : fmt::format("Values that work: {}", fmt::join(values, ", ")));
  };
  check("tp_a", &AfdLayout::attention_tensor, whole.gpu.gpus_per_node, attention_problem);
  check("f_moe_ep_size", &AfdLayout::ffn_expert, layout.ffn_gpus(whole.gpu), ffn_problem);
  check_ffn_memory(whole, layout);
}

Memory checked_attention_memory(const Setup& whole, const AfdLayout& layout,
                                const MemorySettings& settings) {
  Setup side = attention_side(whole, layout);
  side.model.name = "the attention side of " + side.model.name;
  return checked_memory(side, settings);
}

}  // namespace servecast::model
