#include "live/events/source.h"

#include <fmt/format.h>

#include <charconv>
#include <cstdint>

#include "base/error.h"
#include "base/spelling.h"
#include "io/cell.h"

namespace servecast::live::events {
namespace {

constexpr std::string_view kTcp = "tcp://";
constexpr std::string_view kIpc = "ipc://";

std::optional<int> port_of(std::string_view endpoint) {
  const std::string_view digits = endpoint.substr(endpoint.rfind(':') + 1);
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), port);
  return error == std::errc() && end == digits.end() ? std::optional<int>(port) : std::nullopt;
}

std::string with_port(std::string_view endpoint, int port) {
  return fmt::format("{}:{}", endpoint.substr(0, endpoint.rfind(':')), port);
}

std::string parse_endpoint(std::string_view text) {
  std::string endpoint(io::trim(text));
  if (endpoint.find("://") == std::string::npos) endpoint.insert(0, kTcp);
  if (endpoint.starts_with(kIpc) && endpoint.size() > kIpc.size()) return endpoint;
  if (!endpoint.starts_with(kTcp) || endpoint.rfind(':') <= kTcp.size() || !port_of(endpoint))
    fail_usage("{} is not an endpoint of KV events, such as tcp://127.0.0.1:5557", printable(text));
  // ZeroMQ binds to addresses and interfaces, but not to names.
  if (endpoint.starts_with("tcp://localhost:"))
    return "tcp://127.0.0.1" + endpoint.substr(endpoint.rfind(':'));
  return endpoint;
}

}  // namespace

Source parse_source(std::string_view text) {
  const std::size_t comma = text.find(',');
  Source source{parse_endpoint(text.substr(0, comma))};
  if (comma != std::string_view::npos) source.replay = parse_endpoint(text.substr(comma + 1));
  return source;
}

std::string endpoint_of_rank(const std::string& endpoint, int rank) {
  if (rank == 0) return endpoint;
  if (endpoint.starts_with(kIpc)) return fmt::format("{}_dp{}", endpoint, rank);
  const int port = port_of(endpoint).value_or(0);
  if (port + rank > UINT16_MAX)
    fail_usage("{} leaves no port for rank {}; choose a lower one", printable(endpoint), rank);
  return port == 0 ? endpoint : with_port(endpoint, port + rank);
}

std::string spare_endpoint(const std::string& endpoint) {
  return endpoint.starts_with(kIpc) ? endpoint + "_replay" : with_port(endpoint, 0);
}

}  // namespace servecast::live::events
