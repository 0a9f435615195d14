#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "config/load.h"
#include "live/events/source.h"
#include "live/http/url.h"

namespace servecast::live::route {

struct WorkerAddress {
  http::Url url;
  /// One for each of its data-parallel ranks, or none.
  std::vector<events::Source> sources{};

  /// As metrics and messages call it: `host:port`.
  std::string name() const { return url.authority() + url.path; }
};

struct Options {
  config::Inputs inputs;
  std::vector<WorkerAddress> workers;
  std::optional<std::string> workers_file;
  std::optional<std::string> record_file;
  /// If not empty, workers get it in place of the client's key.
  std::string worker_api_key;
  /// What the router sends when it asks on its own account: that key, or else its own.
  std::string key_for_checks;

  // Of each rank. What is unset comes from the configuration's engine, or has a default.
  std::optional<Tokens> block_size;
  std::optional<Tokens> max_batched_tokens;
  std::optional<std::int64_t> blocks;

  std::int64_t max_requests = 10'000;
  int retries = 2;
  Duration health_interval = std::chrono::seconds(1);
  Duration worker_timeout = std::chrono::minutes(10);

  /// Takes a line for the operator. None holds a prompt or a key.
  std::function<void(std::string_view line)> log;
};

}  // namespace servecast::live::route
