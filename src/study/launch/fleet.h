#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "study/launch/server.h"

namespace servecast::study::launch {

inline constexpr std::string_view kLoopback = "127.0.0.1";
/// Where clients connect, on node 0.
inline constexpr int kFrontPort = 8000;

/// One program on one node. Its words hold no user's text, and may refer to the address of a node
/// as `${NODE0}`.
struct Process {
  std::string name;
  const Server* server = nullptr;  ///< null for the router
  int node = 0;
  std::vector<int> gpus{};
  Words launcher{};   ///< comes before the server's command
  Words arguments{};  ///< come after it; all of a router's command
  std::vector<std::pair<std::string, std::string>> environment{};
  bool is_front = false;  ///< listens on `kFrontPort`
};

/// Workers placed on nodes and joined up, behind a router if there are several.
struct Fleet {
  std::vector<Process> processes;
  Words hardware;  ///< the GPU of each node
  /// The file of TensorRT-LLM's router, which may refer to nodes; else null.
  config::Value router_config{};

  int nodes() const { return static_cast<int>(hardware.size()); }
};

struct Site {
  /// On a single node, each process is then a host with its own name.
  bool in_containers = false;
  std::string config_folder;  ///< holds `NAME.yaml` of each TensorRT-LLM server and the router
};

/// The result points into `servers`.
Fleet make_fleet(const std::vector<Server>& servers, const Site& site, Settings& settings);

}  // namespace servecast::study::launch
