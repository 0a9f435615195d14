#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "config/scenario.h"
#include "model/load.h"
#include "model/no_room.h"
#include "model/setup.h"

namespace servecast::study {

/// The model and the GPUs that a scenario names. One that the run does not depend on is not looked
/// up, so that fixed timing and a fixed capacity work with any name.
struct Specs {
  std::optional<model::Architecture> model;
  model::Drafter drafter;
  std::vector<std::optional<model::Gpu>> gpus;  ///< one for each of `Engine::workers`
  std::optional<model::Gpu> encoder_gpu;
};

/// Replaces the names in `scenario` with those that they were taken to mean.
Specs look_up(config::Scenario& scenario, model::Remarks& remarks);

inline bool runs_native_vllm(const config::Engine& engine) {
  return engine.backend == Backend::kVllm && engine.rules == config::RuleSet::kNative;
}

inline bool takes_link_from_hardware(const config::Engine& engine) {
  return engine.hands_off() && engine.rules == config::RuleSet::kNative &&
         !engine.kv_transfer.bandwidth_gb_per_second;
}

/// AISimulate sizes a worker with fixed or polynomial timing while it checks the configuration, so
/// an unknown GPU or a model that does not fit is then a usage error.
Error::Kind sizing_error_kind(const config::Worker& worker);

/// Calls `work`. If that throws an `Error`, throws it again as one of `kind`, about `key`.
template <typename Work>
auto blaming(const config::Scenario& scenario, std::string_view key, Error::Kind kind, Work work) {
  try {
    return work();
  } catch (const model::NoRoom& error) {
    throw model::NoRoom(kind, scenario.where(key) + ": " + error.what());
  } catch (const Error& error) {
    throw Error(kind, scenario.where(key) + ": " + error.what());
  }
}

}  // namespace servecast::study
