#include "model/load.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "config/field.h"
#include "config/yaml.h"
#include "io/text_file.h"
#include "model/catalogue.h"
#include "model/checkpoint.h"
#include "model/gpu_file.h"
#include "model/hub.h"

namespace servecast::model {
namespace {

namespace fs = std::filesystem;

/// A file or a pipe.
bool can_be_read(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored) && !fs::is_directory(path, ignored);
}

bool looks_like_path(std::string_view name) {
  return name.starts_with('.') || name.starts_with('/') || name.starts_with('~') ||
         name.ends_with(".json") || name.ends_with(".yaml") || name.ends_with(".yml");
}

std::string suggestion(const std::vector<std::string_view>& nearest) {
  return nearest.empty() ? "" : fmt::format(" Nearest: {}.", fmt::join(nearest, ", "));
}

/// Compares names without their organizations, which are often left out.
std::vector<std::string_view> nearest_models(std::string_view typed) {
  const auto bare = [](std::string_view name) { return name.substr(name.find('/') + 1); };
  const std::vector<std::string_view> names = model_names();
  std::vector<std::string_view> bare_names(names.size());
  std::ranges::transform(names, bare_names.begin(), bare);
  std::vector<std::string_view> nearest = nearest_names(bare(typed), bare_names, 3);
  for (std::string_view& name : nearest) name = *std::ranges::find(names, name, bare);
  return nearest;
}

/// Failing a near spelling, those whose chip is a word of a name such as `NVIDIA H100 80GB HBM3`.
std::vector<std::string_view> nearest_gpus(std::string_view typed) {
  std::vector<std::string_view> names = gpu_names();
  if (auto nearest = nearest_names(typed, names, 3); !nearest.empty()) return nearest;
  std::string text = lower_case(typed);
  std::ranges::replace_if(text, [](char letter) { return letter == '-' || letter == '_'; }, ' ');
  const std::vector<std::string_view> words = config::split(text);
  std::erase_if(names, [&](std::string_view name) {
    return std::ranges::count(words, name.substr(0, name.find('_'))) == 0;
  });
  return names;
}

void refuse_url(std::string_view name) {
  // The scheme, nothing, the host, the organization and the model.
  const std::vector<std::string_view> parts = config::split(name, '/');
  if (parts.size() >= 5 && (name.starts_with("https://") || name.starts_with("http://")))
    fail_run("model {}: give its name, {}/{}, in place of the URL", printable(name),
             printable(parts[3]), printable(parts[4]));
}

void note_resolution(std::string_view kind, std::string_view typed, std::string_view listed,
                     Remarks& remarks) {
  if (typed != listed)
    remarks.notes.push_back(fmt::format("{} {} is taken as {}", kind, printable(typed), listed));
}

Architecture read_named(const std::string& config_path, std::string_view name, Remarks& remarks) {
  Architecture model = read_checkpoint(config_path, remarks.warnings);
  model.name = name;
  return model;
}

}  // namespace

Architecture load_model(std::string_view name, std::string_view named_in, Remarks& remarks) {
  const fs::path path = io::resolve_path(name, named_in);
  for (const fs::path& config : {path / "config.json", path})
    if (!name.empty() && can_be_read(config)) return read_named(config, path.native(), remarks);
  refuse_url(name);
  if (looks_like_path(name))
    fail_run("model {}: there is no such file, nor a folder with a config.json", printable(name));
  if (auto model = find_model(name)) {
    note_resolution("model", name, model->name, remarks);
    return std::move(*model);
  }
  std::string reason;
  if (is_hub_id(name)) {
    const HubResult found = find_on_hub(name);
    if (!found.config_path.empty()) return read_named(found.config_path, name, remarks);
    reason = ": " + found.failure;
  }
  fail_run(
      "unknown model '{}'{}.{} `servecast data list` shows the built-in models; any other "
      "can be given as the path of its config.json",
      printable(name), reason, suggestion(nearest_models(name)));
}

Gpu load_gpu(std::string_view name, std::string_view named_in, Remarks& remarks) {
  if (auto gpu = find_gpu(name)) {
    note_resolution("hardware", name, gpu->name, remarks);
    return std::move(*gpu);
  }
  const std::string path = io::resolve_path(name, named_in);
  if (!can_be_read(path)) {
    if (looks_like_path(name)) fail_run("hardware {}: there is no such file", printable(name));
    fail_run(
        "unknown hardware '{}'.{} `servecast data list` shows the built-in GPUs; any other "
        "can be given as a YAML file like the one that `servecast data show h200` prints",
        printable(name), suggestion(nearest_gpus(name)));
  }
  const config::Value sheet = config::read_yaml_file(path, remarks.warnings);
  if (!sheet.is_map()) {
    fail_run(
        "{}: expected lines such as `memory_gib: 80`; `servecast data show h200` prints a "
        "file to copy",
        printable(path));
  }
  Gpu gpu = read_datasheet(sheet);
  gpu.name = path;
  gpu.from_file = true;
  return gpu;
}

}  // namespace servecast::model
