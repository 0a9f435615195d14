#pragma once

#include <string>
#include <vector>

#include "base/backend.h"
#include "config/scenario.h"
#include "study/launch/settings.h"
#include "study/launch/words.h"
#include "study/pool.h"

namespace servecast::study::launch {

/// How the workers of one pool are started, wherever they run.
struct Server {
  Backend backend{};
  config::Role role{};
  std::string model;  ///< a Hugging Face id or a folder
  std::string hardware;
  int replicas = 1;
  int gpus = 1;   ///< of one worker
  int nodes = 1;  ///< of one worker
  int gpus_per_node = 8;
  /// Flags by name, where `true` stands for no value; for TensorRT-LLM, its YAML file.
  config::Value options = config::Value::map();
  Words folders{};  ///< the local ones that it reads

  std::string name() const { return std::string(config::name_of(role)); }
  /// `options` as arguments; none for TensorRT-LLM.
  Words flags() const;
  /// The program, the model and `flags`.
  Words command() const;
};

/// One for each pool. Throws a usage error if no engine can run the scenario.
std::vector<Server> make_servers(const config::Scenario& scenario, const std::vector<Pool>& pools,
                                 Settings& settings);

}  // namespace servecast::study::launch
