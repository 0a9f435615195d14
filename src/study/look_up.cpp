#include "study/look_up.h"

#include <algorithm>
#include <array>
#include <string>

#include "config/field.h"
#include "model/catalogue.h"

namespace servecast::study {
namespace {

using config::Engine;
using config::Scenario;
using config::Worker;

bool needs_gpu(const Engine& engine, const Worker& worker) {
  return takes_link_from_hardware(engine) || worker.timing.type == config::TimingType::kDefault ||
         worker.kv_cache.capacity.type == config::CapacityType::kDefault ||
         engine.defaults == config::Defaults::kBackend;
}

bool sizes_state(const Scenario& scenario, const Worker& worker) {
  const config::KvCache& cache = worker.kv_cache;
  if (scenario.given(worker.key("kv_cache.state_cache")))
    return !cache.state_cache.bytes_per_request || !cache.bytes_per_token;
  return cache.prefix_match_unit && scenario.engine.rules == config::RuleSet::kNative;
}

/// Native rules give a model its state even if timing and capacity are fixed, when any name will
/// do.
bool may_have_state(const Engine& engine) {
  if (engine.rules != config::RuleSet::kNative) return false;
  const std::optional<model::Architecture> known = model::find_model(engine.model);
  if (!known) return config::holds_description(engine.model);
  return known->recurrent.layers > 0 ||
         std::ranges::any_of(known->attention, [](const auto& group) { return group.window > 0; });
}

bool needs_model(const Scenario& scenario) {
  const Engine& engine = scenario.engine;
  const bool sizes_transfers =
      engine.kv_transfer.bandwidth_gb_per_second && !engine.kv_transfer.bytes_per_token;
  return sizes_transfers || std::ranges::any_of(engine.workers, [&](const Worker& worker) {
           const bool limits_context =
               engine.backend == Backend::kVllm && !engine.context_length_of(worker);
           const bool ranks_may_be_independent =
               runs_native_vllm(engine) && worker.parallelism.attention_data > 1;
           const bool sizes_tiers =
               worker.kv_cache.host().exists() && !worker.kv_cache.bytes_per_token;
           return limits_context || sizes_tiers || ranks_may_be_independent ||
                  needs_gpu(engine, worker) || sizes_state(scenario, worker);
         });
}

/// The file in which `key` was written, if it was in one.
std::string_view file_of(const Scenario& scenario, std::string_view key) {
  const config::Value* value = scenario.written.find_path(key);
  return value ? value->place.file() : "";
}

/// The GPU of the pool whose keys start with `prefix`: its `own`, or else the engine's.
model::Gpu look_up_gpu(Scenario& scenario, std::optional<std::string>& own,
                       const std::string& prefix, Error::Kind kind, model::Remarks& remarks) {
  const std::string key = (own ? prefix : "engine.") + "hardware";
  std::string& name = own ? *own : scenario.engine.hardware;
  model::Gpu gpu = blaming(scenario, key, kind,
                           [&] { return model::load_gpu(name, file_of(scenario, key), remarks); });
  name = gpu.name;
  return gpu;
}

model::Drafter look_up_drafter(Scenario& scenario, model::Remarks& remarks) {
  using Kind = model::Drafter::Kind;
  constexpr std::array kKinds = {Kind::kNgram,  Kind::kMtp,    Kind::kEagle,
                                 Kind::kDflash, Kind::kDspark, Kind::kDraftModel};
  config::Speculation& speculation = scenario.engine.speculation;
  if (!speculation.kind) return {};
  model::Drafter drafter{.kind = kKinds.at(static_cast<std::size_t>(*speculation.kind)),
                         .drafts = static_cast<int>(speculation.acceptance_rates.size())};
  if (std::optional<std::string>& name = speculation.draft_model_path) {
    constexpr std::string_view kKey = "engine.speculation.draft_model_path";
    drafter.model = blaming(scenario, kKey, Error::Kind::kRun, [&] {
      return model::load_model(*name, file_of(scenario, kKey), remarks);
    });
    name = drafter.model->name;
  }
  return drafter;
}

}  // namespace

Specs look_up(Scenario& scenario, model::Remarks& remarks) {
  Engine& engine = scenario.engine;
  Specs specs;
  if (needs_model(scenario) || scenario.has_images() || may_have_state(engine)) {
    specs.model = blaming(scenario, "engine.model", Error::Kind::kRun, [&] {
      return model::load_model(engine.model, file_of(scenario, "engine.model"), remarks);
    });
    engine.model = specs.model->name;
    specs.drafter = look_up_drafter(scenario, remarks);
  }
  for (Worker& worker : engine.workers) {
    std::optional<model::Gpu>& gpu = specs.gpus.emplace_back();
    if (needs_gpu(engine, worker) || (specs.gpus.size() == 1 && scenario.has_images()))
      gpu = look_up_gpu(scenario, worker.hardware, worker.key(""), sizing_error_kind(worker),
                        remarks);
  }
  if (scenario.has_encoder())
    specs.encoder_gpu = look_up_gpu(scenario, engine.encoder.hardware, "engine.workers.encoder.",
                                    Error::Kind::kRun, remarks);
  return specs;
}

Error::Kind sizing_error_kind(const Worker& worker) {
  return worker.timing.type == config::TimingType::kDefault ? Error::Kind::kRun
                                                            : Error::Kind::kUsage;
}

}  // namespace servecast::study
