#include "live/route/setup.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "study/plan.h"
#include "study/router.h"

namespace servecast::live::route {
namespace {

using config::Scenario;
using config::Value;

constexpr Tokens kDefaultBlockSize = 16;
constexpr Tokens kDefaultBatchedTokens = 8192;

/// The index follows events if there are any. Without, it holds what the caches could, which is
/// nearest to what events would show and bounds its memory.
void settle_index(const Scenario& scenario, bool has_sources, bool may_get_sources,
                  config::Router& keys) {
  if (has_sources && !keys.has_index())
    fail_usage("KV events would have no effect: {} ignores caches; try --router kv_router",
               config::name_of(keys.policy));
  if (has_sources && keys.use_kv_events == false && scenario.given("router.use_kv_events"))
    fail_usage("{} is false, but workers were given KV events; drop one of the two",
               scenario.where("router.use_kv_events"));
  if (has_sources) keys.use_kv_events = true;
  if (has_sources || !keys.hears_events()) return;
  if (scenario.given("router.use_kv_events")) {
    if (may_get_sources) return;
    fail_usage("{} is true, but no worker has any; add --kv-events URL=ENDPOINT",
               scenario.where("router.use_kv_events"));
  }
  keys.use_kv_events = false;
  keys.approximate_cache_policy = config::ApproximateCachePolicy::kLru;
}

/// A request may also name a queue that is no class of the traffic.
void add_classes(const Scenario& scenario, routing::Settings& settings, Setup& setup) {
  std::vector<study::ClassToRoute> classes;
  for (const auto& declared : scenario.traffic.classes) {
    setup.classes.push_back({declared.name, declared.priority});
    classes.push_back({declared.name, declared.sla ? declared.sla->ttft_ms : std::nullopt});
  }
  for (const config::RouterQueue& queue : scenario.router.policy_classes) {
    if (std::ranges::count(setup.classes, queue.name, &Setup::Class::name) > 0) continue;
    setup.classes.push_back({queue.name});
    classes.push_back({queue.name});
  }
  settings.classes = study::route_classes(scenario, classes);
}

decltype(routing::Fleet::prefill_time) predicted_prefill(config::Document document) {
  document.root.erase("traffic");
  document.traffic_is_whole = false;
  Scenario scenario = config::read_scenario(std::move(document));
  if (scenario.engine.model == "unnamed")
    fail_usage("{} times prefills, so it needs engine.model and engine.hardware",
               scenario.where("router.prefill_load_model.type"));
  model::Remarks remarks;
  const study::Specs specs = study::look_up(scenario, remarks);
  study::Plan plan = study::make_plan(scenario, specs, std::nullopt, remarks);
  return [timer = std::shared_ptr(plan.deployment.first().make_timer()), load = timing::PassLoad{}](
             Tokens cached, Tokens prompt) mutable {
    load.chunks.assign({{cached, prompt}});
    load.group_tokens = load.prefill_tokens = prompt - cached;
    return std::chrono::duration_cast<Duration>(timer->pass_time(load));
  };
}

void size_ranks(const Options& options, const Scenario& scenario, Setup& setup) {
  const config::Worker& worker = scenario.engine.workers.front();
  const auto choose = [&](std::optional<Tokens> flag, std::string_view path,
                          std::optional<Tokens> written, Tokens usual) {
    return flag.value_or(scenario.given(worker.key(path)) ? written.value_or(usual) : usual);
  };
  setup.fleet.block_size =
      choose(options.block_size, "kv_cache.block_size", worker.kv_cache.block_size,
             scenario.router.thompson_nat.block_size.value_or(kDefaultBlockSize));
  setup.max_batched_tokens = choose(options.max_batched_tokens, "scheduler.max_batched_tokens",
                                    worker.scheduler.max_batched_tokens, kDefaultBatchedTokens);
  setup.blocks = options.blocks ? options.blocks : worker.kv_cache.capacity.blocks;
}

}  // namespace

config::Document load_router_document(const config::Inputs& inputs) {
  config::Document document = config::load_document(inputs);
  if (!inputs.file && !document.root.find_path("router.policy"))
    document.root.set_path("router.policy", Value::of_text("cache_aware"));
  return document;
}

void fill_in_engine(config::Document& document) {
  Value& root = document.root;
  for (const char* key : {"engine.model", "engine.hardware"})
    if (!root.find_path(key)) root.set_path(key, Value::of_text("unnamed"));
  if (!root.find_path("engine.workers") && !root.find_path("engine.defaults"))
    root.set_path("engine.defaults", Value::of_text("backend"));
}

Setup make_setup(const Options& options, bool has_sources) {
  config::Document document = load_router_document(options.inputs);
  fill_in_engine(document);
  const Scenario scenario = config::read_scenario(document);
  for (const std::string& warning : scenario.warnings) options.log("warning: " + warning);
  auto settings = std::make_shared<routing::Settings>(routing::Settings{scenario.router});
  config::Router& keys = settings->keys;
  if (keys.hints && keys.hints != "trace" && keys.hints != "none")
    fail_usage("{} is for simulation: here hints come with the requests; remove it",
               scenario.where("router.hints"));
  if (keys.kv_event_lag_ms > 0)
    options.log("warning: router.kv_event_lag_ms is for simulation; events count as they arrive");
  settle_index(scenario, has_sources, options.workers_file.has_value(), keys);

  Setup setup{.settings = settings, .reads_hints = keys.hints != "none"};
  add_classes(scenario, *settings, setup);
  size_ranks(options, scenario, setup);
  setup.fleet.trace = options.log;
  if (keys.prefill_load_model != config::PrefillLoadModel::kNone)
    setup.fleet.prefill_time = predicted_prefill(document);
  return setup;
}

}  // namespace servecast::live::route
