#include "model/layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.h"
#include "base/spelling.h"
#include "model/no_room.h"

namespace servecast::model {
namespace {

using Problem = std::optional<std::string>;

constexpr int kFp8BlockSize = 128;
constexpr double kMaxWorkerGpus = 65'536;
constexpr std::array kTensorSizes = {1, 2, 4, 8, 16, 32, 64};

Problem attention_problem(const Architecture& model, const Layout& layout) {
  const int tensor = layout.tensor;
  if (tensor % layout.decode_context != 0) {
    return fmt::format("decode_context {} does not divide tensor {}", layout.decode_context,
                       tensor);
  }
  for (const Attention& group : model.attention) {
    if (group.heads % tensor != 0)
      return fmt::format("its {} attention heads do not divide by {}", group.heads, tensor);
    if (model.has_latent_attention()) continue;
    if (group.kv_heads % tensor != 0 && tensor % group.kv_heads != 0) {
      return fmt::format("its {} KV heads can be neither split nor copied evenly over {} GPUs",
                         group.kv_heads, tensor);
    }
    if (layout.decode_context > std::max(1, tensor / group.kv_heads)) {
      return fmt::format("decode_context {} needs as many copies of each of its {} KV heads",
                         layout.decode_context, group.kv_heads);
    }
  }
  if (model.recurrent.value_heads % tensor != 0) {
    return fmt::format("its {} recurrent heads do not divide by {}", model.recurrent.value_heads,
                       tensor);
  }
  return std::nullopt;
}

Problem expert_problem(const Architecture& model, const Layout& layout) {
  const std::int64_t expert_gpus = std::int64_t{layout.moe_tensor} * layout.moe_expert;
  if (!model.is_moe()) {
    if (expert_gpus == 1 || expert_gpus == layout.gpus_per_stage()) return std::nullopt;
    return "it has no experts, so moe_tensor and moe_expert should be 1";
  }
  if (expert_gpus != layout.gpus_per_stage()) {
    return fmt::format(
        "moe_tensor x moe_expert is {}, but must equal tensor x attention_data x prefill_context, "
        "which is {}",
        expert_gpus, layout.gpus_per_stage());
  }
  const Experts& experts = model.experts;
  if (layout.moe_expert > experts.count)
    return fmt::format("its {} experts cannot fill {} GPUs", experts.count, layout.moe_expert);
  if (experts.width % layout.moe_tensor != 0) {
    return fmt::format("its experts' width of {} does not divide by {}", experts.width,
                       layout.moe_tensor);
  }
  if (model.precision.experts == Format::kFp8Block && layout.moe_tensor > 1 &&
      experts.width / layout.moe_tensor % kFp8BlockSize != 0) {
    return fmt::format("its experts' width of {} over {} GPUs is not whole FP8 blocks of {}",
                       experts.width, layout.moe_tensor, kFp8BlockSize);
  }
  return std::nullopt;
}

/// Fills in the open expert sizes. The engines split each expert unless attention is
/// data-parallel; where that cannot be done, this gives up as little of it as it can.
Layout with_expert_split(const Architecture& model, Layout layout, OpenSizes open) {
  if (!model.is_moe()) {
    if (open.moe_tensor) layout.moe_tensor = 1;
    if (open.moe_expert) layout.moe_expert = 1;
    return layout;
  }
  const int gpus = layout.gpus_per_stage();
  if (!open.moe_tensor || !open.moe_expert) {
    if (open.moe_tensor) layout.moe_tensor = std::max(1, gpus / layout.moe_expert);
    if (open.moe_expert) layout.moe_expert = std::max(1, gpus / layout.moe_tensor);
    return layout;
  }
  std::vector<int> expert_sizes = {layout.attention_data > 1 ? gpus : 1, gpus};
  for (int size = gpus - 1; size > 0; --size)
    if (gpus % size == 0) expert_sizes.push_back(size);
  for (const int size : expert_sizes) {
    layout.moe_expert = size;
    layout.moe_tensor = gpus / size;
    if (!expert_problem(model, layout)) break;
  }
  return layout;
}

bool is_too_large(const Layout& layout) {
  return 1.0 * layout.tensor * layout.attention_data * layout.prefill_context * layout.pipeline >
         kMaxWorkerGpus;
}

/// The layouts without a problem that differ from `layout` only in open sizes, smallest first.
std::vector<Layout> working_layouts(const Architecture& model, Layout layout, OpenSizes open) {
  std::vector<Layout> layouts;
  const auto consider = [&] {
    if (is_too_large(layout)) return;
    const Layout split = with_expert_split(model, layout, open);
    if (!layout_problem(model, split)) layouts.push_back(split);
  };
  if (!open.tensor) {
    consider();
    return layouts;
  }
  for (const int tensor : kTensorSizes) {
    layout.tensor = tensor;
    consider();
  }
  return layouts;
}

std::string describe_some(const std::vector<Layout>& layouts, std::size_t most) {
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < std::min(most, layouts.size()); ++i)
    texts.push_back(describe(layouts[i]));
  return fmt::to_string(fmt::join(texts, "; "));
}

std::int64_t cache_tokens(Setup setup, const Layout& layout, const MemorySettings& settings) {
  setup.layout = layout;
  return estimate_memory(setup, settings).kv_blocks * settings.block_size;
}

}  // namespace

std::string describe(const Layout& layout) {
  std::string text = fmt::format("TP {}", layout.tensor);
  const auto mention = [&](std::string_view name, int size) {
    if (size > 1) text += fmt::format(", {} {}", name, size);
  };
  mention("DP", layout.attention_data);
  mention("MoE TP", layout.moe_tensor);
  mention("EP", layout.moe_expert);
  mention("PP", layout.pipeline);
  mention("prefill CP", layout.prefill_context);
  mention("decode CP", layout.decode_context);
  return text;
}

Problem layout_problem(const Architecture& model, const Layout& layout) {
  if (is_too_large(layout)) return fmt::format("a worker has at most {} GPUs", kMaxWorkerGpus);
  if (layout.pipeline > model.layers)
    return fmt::format("its {} layers cannot fill {} stages", model.layers, layout.pipeline);
  if (Problem problem = attention_problem(model, layout)) return problem;
  return expert_problem(model, layout);
}

void check_layout(const Setup& setup) {
  const Problem problem = layout_problem(setup.model, setup.layout);
  if (!problem) return;
  std::vector<Layout> working = working_layouts(setup.model, setup.layout, {.tensor = false});
  if (working.empty()) working = working_layouts(setup.model, setup.layout, {});
  if (working.empty()) working = working_layouts(setup.model, {}, {});
  // Of those, the ones that the GPU can hold, if it is known and holds any.
  std::vector<Layout> fitting = working;
  const auto lacks_room = [&](const Layout& layout) {
    return cache_tokens(setup, layout, {}) == 0;
  };
  std::erase_if(fitting, lacks_room);
  if (fitting.empty()) {
    fitting = working_layouts(setup.model, setup.layout, {});
    std::erase_if(fitting, lacks_room);
  }
  const char* keys = setup.model.is_moe()
                         ? " (MoE TP is parallelism.moe_tensor, and EP is moe_expert or --ep)"
                         : "";
  fail_run("{} cannot run at {}: {}. Layouts that work{}: {}", printable(setup.model.name),
           describe(setup.layout), *problem, keys,
           describe_some(fitting.empty() ? working : fitting, 4));
}

Memory checked_memory(const Setup& setup, const MemorySettings& settings) {
  check_layout(setup);
  const Memory memory = estimate_memory(setup, settings);
  if (memory.kv_blocks > 0) return memory;

  std::vector<Layout> fitting = working_layouts(setup.model, setup.layout, {});
  std::erase_if(fitting,
                [&](const Layout& layout) { return cache_tokens(setup, layout, settings) == 0; });
  const std::string remedy = fitting.empty()
                                 ? "Use pipeline stages, a narrower precision or a larger GPU"
                                 : "Layouts that fit: " + describe_some(fitting, 3);
  const double lacking = 1.0 * memory.cache.bytes_per_token() * settings.block_size +
                         memory.cache.state_bytes - memory.kv_bytes;
  // With every backend, a byte more of GPU memory gives the cache `fraction` of a byte.
  const double needed = memory.gpu_bytes + lacking / settings.fraction;
  fail_for_room(
      "{} does not fit {} at {}: with a memory fraction of {} each GPU needs {:.1f} GB, of which "
      "{:.1f} GB are weights, and has {:.1f} GB. {}",
      printable(setup.model.name), printable(setup.gpu.name), describe(setup.layout),
      settings.fraction, needed / 1e9, memory.weights_bytes / 1e9, memory.gpu_bytes / 1e9, remedy);
}

Layout smallest_layout(const Setup& setup, OpenSizes open, const MemorySettings& settings,
                       std::int64_t tokens_needed) {
  const std::vector<Layout> layouts = working_layouts(setup.model, setup.layout, open);
  for (const std::int64_t tokens : {std::max<std::int64_t>(tokens_needed, 1), std::int64_t{1}}) {
    for (const Layout& layout : layouts)
      if (cache_tokens(setup, layout, settings) >= tokens) return layout;
  }
  if (!layouts.empty()) return layouts.back();
  return is_too_large(setup.layout) ? setup.layout
                                    : with_expert_split(setup.model, setup.layout, open);
}

}  // namespace servecast::model
