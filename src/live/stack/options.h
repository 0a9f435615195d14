#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "config/load.h"
#include "live/http/server.h"

namespace servecast::live::stack {

struct Options {
  config::Inputs inputs;
  http::ServerOptions router;

  std::optional<std::string> worker_command;  ///< unset, workers are stand-ins
  std::optional<std::string> gpus;
  std::optional<std::string> speedup;
  std::optional<std::string> model_name;
  std::optional<std::string> record_file;
  bool has_kv_events = true;
  bool has_monitoring = true;
  Duration ready_timeout = std::chrono::minutes(30);

  /// 0 picks free ones.
  std::optional<int> worker_port;
  std::optional<int> kv_event_port;
  std::optional<int> prometheus_port;
  std::optional<int> grafana_port;

  /// Takes a line for the user.
  std::function<void(std::string_view)> tell;
  /// Throws once the user has interrupted.
  std::function<void()> check;

  /// A router on any port wants the same of the rest.
  int usual_port(int port) const { return router.port == 0 ? 0 : port; }
};

}  // namespace servecast::live::stack
