#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/spelling.h"
#include "cli/commands.h"
#include "cli/data_tables.h"
#include "cli/suggestions.h"
#include "cli/terminal.h"
#include "model/catalogue.h"
#include "model/gpu_file.h"
#include "model/load.h"
#include "model/memory.h"
#include "model/weights.h"

namespace servecast::cli {
namespace {

using model::Architecture;

constexpr const char* kDataExamples = R"(Examples:
  servecast data list
  servecast data show Qwen/Qwen3-32B
  servecast data show h200 > my-gpu.yaml)";

std::string rate(double tflops) { return tflops > 0 ? fmt::format("{:.0f}", tflops) : "-"; }
std::string billions(double count) { return fmt::format("{:.1f}B", count / 1e9); }

std::string_view main_format(const Architecture& model) {
  return name_of(model.is_moe() ? model.precision.experts : model.precision.mlp);
}

std::string row(std::string_view label, std::string_view text) {
  return fmt::format("  {:<12}{}\n", label, text);
}

std::string describe_attention(const Architecture& model, const model::Attention& group) {
  std::string text =
      fmt::format("{} layers, {} heads of {}, ", group.layers, group.heads, group.head_dim);
  text += model.has_latent_attention()
              ? fmt::format("latent of {}", model.latent.kv_rank + model.latent.rope_dim)
              : fmt::format("{} KV heads", group.kv_heads);
  if (group.window > 0) text += fmt::format(", window {}", group.window);
  if (group.stride > 1) text += fmt::format(", compressed {}:1", group.stride);
  if (group.top_k > 0) text += fmt::format(", top {}", group.top_k);
  return text;
}

std::string describe_layers(const Architecture& model) {
  const model::Precision& precision = model.precision;
  std::string text;
  for (const model::Attention& group : model.attention)
    text += row("attention", describe_attention(model, group));
  if (!model.attention.empty()) {
    text += row("", fmt::format("{} in, {} out", name_of(precision.attention_in),
                                name_of(precision.attention_out)));
  }
  if (const model::Recurrent& mixer = model.recurrent; mixer.layers > 0) {
    text += row("recurrent",
                fmt::format("{} layers, {} states of {} x {}, {}", mixer.layers, mixer.value_heads,
                            mixer.key_dim, mixer.value_dim, name_of(precision.recurrent)));
  }
  if (model.mlp.layers > 0) {
    text += row("MLP", fmt::format("{} layers, width {}, {}", model.mlp.layers, model.mlp.width,
                                   name_of(precision.mlp)));
  }
  if (const model::Experts& experts = model.experts; model.is_moe()) {
    text += row("experts", fmt::format("{} layers, {} of {} per token, width {}, {}",
                                       experts.layers, experts.top_k, experts.count, experts.width,
                                       name_of(precision.experts)));
    if (experts.shared_width > 0) {
      text += row("", fmt::format("shared width {}, {}", experts.shared_width,
                                  name_of(precision.shared_expert)));
    }
  }
  return text;
}

std::string describe_cache(Architecture model) {
  model.precision.kv = model.precision.declared_kv.value_or(model::KvFormat::kBf16);
  const model::CacheGeometry cache = model::cache_geometry(model, {});
  std::string text =
      row("KV cache", fmt::format("{} bytes per token, {}", cache.full_bytes_per_token,
                                  name_of(model.precision.kv)));
  if (cache.window > 0) {
    text += row("", fmt::format("and {} for each of the last {} tokens",
                                cache.window_bytes_per_token, cache.window));
  }
  if (cache.state_bytes > 0)
    text += row("", fmt::format("and {} bytes of state per request", cache.state_bytes));
  return text;
}

std::string describe_model(const Architecture& model) {
  const model::Parameters parameters = model::count_parameters(model);
  std::string text = printable(model.name) + "\n";
  text += row("parameters",
              fmt::format("{}, {} active; {:.1f} GB of weights", billions(parameters.total),
                          billions(parameters.active), model::weights_bytes(model, {}) / 1e9));
  text += row("shape", fmt::format("{} layers, hidden size {}, vocabulary {}", model.layers,
                                   model.hidden_size, model.vocabulary));
  text += row("context", fmt::format("{} tokens", model.max_context));
  text += describe_layers(model) + describe_cache(model);
  if (model.mtp_layers > 0) text += row("MTP layers", fmt::to_string(model.mtp_layers));
  if (const model::Vision& vision = model.vision; vision.depth > 0) {
    text +=
        row("vision",
            fmt::format("{} layers, hidden size {}, patches of {} pixels merged {} a side",
                        vision.depth, vision.hidden_size, vision.patch_size, vision.merge_size));
  }
  return text;
}

bool names_gpu(std::string_view name) {
  const std::string lower = lower_case(name);
  if (lower.ends_with(".yaml") || lower.ends_with(".yml") || model::find_gpu(name)) return true;
  return !model::find_model(name) && !nearest_names(name, model::gpu_names(), 1).empty();
}

std::string data_list() {
  model::Remarks remarks;
  constexpr std::string_view kGpuRow = "{:<22}{:>7}{:>8}{:>14}{:>7}{:>7}{:>11}\n";
  std::string text =
      fmt::format(kGpuRow, "GPU", "GiB", "GB/s", "BF16 TFLOP/s", "FP8", "FP4", "Link GB/s");
  for (const std::string_view name : model::gpu_names()) {
    const model::Gpu gpu = model::load_gpu(name, "", remarks);
    text += fmt::format(kGpuRow, name, rate(gpu.memory_gib), rate(gpu.memory_gb_per_second),
                        rate(gpu.bf16_tflops), rate(gpu.fp8_tflops), rate(gpu.fp4_tflops),
                        rate(gpu.intra_node_gb_per_second));
  }
  constexpr std::string_view kModelRow = "{:<54}{:>10}{:>9}{:>9}  {}\n";
  text += "\n" + fmt::format(kModelRow, "Model", "Parameters", "Active", "Context", "Weights");
  std::vector<std::string_view> models = model::model_names();
  std::ranges::sort(models, {}, [](std::string_view name) { return lower_case(name); });
  for (const std::string_view name : models) {
    const Architecture model = model::find_model(name).value_or(Architecture{});
    const model::Parameters parameters = model::count_parameters(model);
    text += fmt::format(kModelRow, name, billions(parameters.total), billions(parameters.active),
                        model.max_context, main_format(model));
  }
  return text;
}

std::string data_show(std::string_view name) {
  model::Remarks remarks;
  const bool is_gpu = names_gpu(name);
  std::string text = is_gpu ? model::datasheet_yaml(model::load_gpu(name, "", remarks))
                            : describe_model(model::load_model(name, "", remarks));
  for (const std::string& warning : remarks.warnings)
    text += fmt::format("{}warning: {}\n", is_gpu ? "# " : "", warning);
  return text;
}

}  // namespace

void define_data(Command& command) {
  command.examples(kDataExamples);
  command.subcommand("list", "List the models and GPUs that are built in").on_run([] {
    print_answer(data_list());
  });
  Command show =
      command.subcommand("show", "Print a model's shape, or a GPU as YAML to copy and edit");
  const auto name = std::make_shared<std::string>();
  show.arguments("NAME", "Anything that --model or --hardware takes", 1, 1,
                 [name](const std::string& text) { *name = text; });
  show.suggest([] {
    std::vector<std::string> names = flag_values("hardware");
    for (const std::string& listed : flag_values("model")) names.push_back(listed);
    return names;
  });
  show.on_run([name] { print_answer(data_show(*name)); });
  define_data_import(command);
  define_data_sources(command);
  define_data_audit(command);
  define_data_diff(command);
}

}  // namespace servecast::cli
