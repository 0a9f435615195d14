#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace servecast::live::events {

/// The ZeroMQ endpoints of one rank's KV events.
struct Source {
  std::string endpoint;
  std::optional<std::string> replay{};

  /// As `parse_source` reads it.
  std::string text() const { return replay ? endpoint + "," + *replay : endpoint; }
};

/// `ENDPOINT` or `ENDPOINT,REPLAY`, each `tcp://HOST:PORT`, `HOST:PORT` or `ipc://PATH`. Throws a
/// usage error.
Source parse_source(std::string_view text);

/// The endpoint of a later rank: vLLM adds its number to the port. Port 0 stays.
std::string endpoint_of_rank(const std::string& endpoint, int rank);
/// An endpoint beside this one that nobody uses: a free port of its host.
std::string spare_endpoint(const std::string& endpoint);

}  // namespace servecast::live::events
