#include "live/stack/layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <sstream>

#include "base/spelling.h"
#include "io/cell.h"
#include "io/folder.h"
#include "io/text_file.h"
#include "live/route/setup.h"
#include "study/runs/planner.h"

namespace servecast::live::stack {
namespace {

using config::Value;

constexpr int kMaxStackWorkers = 256;
constexpr int kMaxGpuId = 9999;
constexpr Tokens kUsualBlockSize = 16;
constexpr const char* kReplicas = "engine.workers.aggregated.parallelism.replicas";

std::optional<int> gpu_number(std::string_view text) {
  if (text.empty() || text.size() > 4 || text.find_first_not_of("0123456789") != std::string::npos)
    return std::nullopt;
  return std::stoi(std::string(text));
}

bool is_gpu_uuid(std::string_view text) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  return (text.starts_with("GPU-") || text.starts_with("MIG-")) && std::ranges::all_of(text, fits);
}

/// From `0-3,6` or UUIDs.
std::vector<std::string> read_gpus(std::string_view source, const std::string& list) {
  std::vector<std::string> gpus;
  std::set<std::string> seen;
  const auto add = [&](const std::string& gpu) {
    if (!seen.insert(gpu).second) fail_usage("{} names GPU {} twice", source, gpu);
    gpus.push_back(gpu);
  };
  std::istringstream items(list + ',');
  for (std::string written; std::getline(items, written, ',');) {
    const std::string_view item = io::trim(written);
    const std::size_t dash = item.find('-');
    const std::optional<int> first = gpu_number(item.substr(0, dash));
    const std::optional<int> last = gpu_number(item.substr(dash + 1));
    if (is_gpu_uuid(item)) {
      add(std::string(item));
    } else if (first && last && *first <= *last) {
      for (int gpu = *first; gpu <= *last; ++gpu) add(std::to_string(gpu));
    } else {
      fail_usage("{} takes GPUs from 0 to {}, such as 0-7 or 0,1,4,5; not {}", source, kMaxGpuId,
                 printable(list));
    }
  }
  return gpus;
}

/// Only NVIDIA's driver says how many there are.
void require_gpus_exist(const std::vector<std::string>& gpus) {
  std::error_code no_driver;
  const std::filesystem::directory_iterator listed("/proc/driver/nvidia/gpus", no_driver);
  const auto count = std::distance(listed, {});
  for (const std::string& gpu : gpus)
    if (count > 0 && gpu_number(gpu).value_or(0) >= count)
      fail_usage("this machine has {} GPUs, counted from 0, so no GPU {}", count, gpu);
}

void check_real_workers(const Options& options, const config::Scenario& scenario) {
  constexpr auto kUsable = std::to_array<std::string_view>(
      {"model", "hardware", "replicas", "tp", "dp", "pp", "router"});
  const auto refuse = [](std::string_view what) {
    fail_usage("--{} describes stand-ins, so it has no effect with --worker-command", what);
  };
  for (const config::FlagValue& flag : options.inputs.flags)
    if (std::ranges::count(kUsable, flag.name) == 0) refuse(flag.name);
  if (!options.inputs.server_commands.empty()) refuse("server-command");
  if (options.speedup) refuse("speedup");
  if (!scenario.faults.empty() || scenario.engine.hands_off() || scenario.has_encoder() ||
      scenario.planner.policy == config::PlannerPolicy::kEnabled)
    fail_usage(
        "--worker-command starts one fixed pool; faults, a planner and several pools are "
        "for stand-ins");
  const std::string& model = scenario.engine.model;
  if (io::is_folder(model) &&
      io::read_text_file(model + "/config.json").find("\"model_type\"") == std::string::npos)
    fail_usage("{}/config.json has no model_type, so no server can load it", printable(model));
}

/// Fills in all that is the same for each worker, and gives its GPUs.
std::int64_t size_worker(const Options& options, config::Document document, Layout& layout) {
  // These name workers, which are not counted yet.
  if (options.gpus && !options.worker_command) {
    for (const char* key : {"faults", "router.max_retries", "router.resume_streams"})
      config::take_path(document.root, key);
  }
  config::Scenario scenario = config::read_scenario(std::move(document));
  const config::Worker& worker = scenario.engine.workers.front();
  if (options.worker_command) {
    check_real_workers(options, scenario);
    layout.tensor = worker.parallelism.tensor.value_or(1);
    layout.ranks = worker.parallelism.attention_data;
    layout.block_size = worker.kv_cache.block_size.value_or(kUsualBlockSize);
    return std::int64_t{layout.tensor} * layout.ranks * worker.parallelism.pipeline;
  }
  const report::Setup setup = study::Planner().plan(scenario).setup;
  const report::Role& role = setup.roles.front();
  layout.is_whole =
      setup.roles.size() > 1 || setup.splits_ffn || setup.encoders || !setup.planner_target.empty();
  layout.ranks = role.ranks_per_worker;
  layout.block_size = role.block_size;
  return layout.is_whole ? setup.total_gpus() : role.gpus_per_worker;
}

std::vector<std::string> gpus_to_use(const Options& options, std::int64_t needed) {
  if (options.gpus) return read_gpus("--gpus", *options.gpus);
  if (!options.worker_command) return {};
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible == nullptr) return read_gpus("--replicas", fmt::format("0-{}", needed - 1));
  std::vector<std::string> gpus = read_gpus("CUDA_VISIBLE_DEVICES", visible);
  if (std::ssize(gpus) < needed)
    fail_usage("the workers need {} GPUs, but CUDA_VISIBLE_DEVICES has {}", needed, gpus.size());
  gpus.resize(needed);
  return gpus;
}

config::Document document_of(const Options& options) {
  config::Document document = route::load_router_document(options.inputs);
  if (!options.worker_command) return document;
  if (options.worker_command->find("{model}") != std::string::npos &&
      !document.root.find_path("engine.model"))
    fail_usage("--worker-command has {{model}}; add --model");
  route::fill_in_engine(document);
  return document;
}

}  // namespace

Layout lay_out(const Options& options) {
  config::Document document = document_of(options);
  Layout layout;
  const std::int64_t each = size_worker(options, document, layout);
  const Value* written = layout.is_whole ? nullptr : document.root.find_path(kReplicas);
  const std::int64_t replicas = written ? written->as_integer().value_or(1) : 1;
  if (replicas > kMaxStackWorkers) fail_usage("a stack has at most {} workers", kMaxStackWorkers);

  const std::vector<std::string> gpus = gpus_to_use(options, replicas * each);
  if (options.worker_command) require_gpus_exist(gpus);
  if (std::ssize(gpus) % each != 0)
    fail_usage(
        "--gpus names {}, but each worker takes {}; give a multiple of that, or another --tp",
        gpus.size(), each);
  for (auto first = gpus.begin(); first != gpus.end(); first += each)
    layout.gpus.push_back(fmt::to_string(fmt::join(first, first + each, ",")));
  layout.workers = static_cast<int>(gpus.empty() ? replicas : std::ssize(layout.gpus));
  if (layout.workers > kMaxStackWorkers)
    fail_usage("a stack has at most {} workers", kMaxStackWorkers);
  if (written && layout.workers != replicas)
    fail_usage("{}{} replicas of {} GPUs need {}, but --gpus names {}", written->place.prefix(),
               replicas, each, replicas * each, gpus.size());

  if (!layout.is_whole) document.root.set_path(kReplicas, Value::of_integer(layout.workers));
  layout.scenario = config::read_scenario(std::move(document));
  return layout;
}

}  // namespace servecast::live::stack
