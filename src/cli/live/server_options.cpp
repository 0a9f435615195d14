#include "cli/live/server_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "cli/options.h"
#include "cli/terminal.h"
#include "config/server/read_command.h"

namespace servecast::cli {

std::string checked_key(std::string_view source, const std::string& key) {
  if (key.empty() ||
      !std::ranges::all_of(key, [](unsigned char c) { return std::isgraph(c) != 0; }))
    fail_usage("{} must be printable ASCII without blanks, and not empty", source);
  return key;
}

void add_seconds(Command& command, const std::string& flag, const std::string& help,
                 Duration& duration) {
  command.option(flag, "SECONDS", help, [flag, &duration](const std::string& text) {
    duration = from_ms(1000 * number_of(flag, text, 0.01, 86'400));
  });
}

void add_server_options(Command& command, live::http::ServerOptions& options) {
  if (const char* key = std::getenv("SERVECAST_API_KEY"))
    options.api_key = checked_key("SERVECAST_API_KEY", key);
  command.group("Server");
  command.option("--host", "ADDRESS", "Where to listen (default 127.0.0.1, this machine only)",
                 [&](const std::string& host) {
                   if (host.empty()) fail_usage("--host is empty; 0.0.0.0 is every interface");
                   options.host = host;
                 });
  command.option("--port", "PORT", "0 picks a free one (default 8000)",
                 [&](const std::string& text) {
                   options.port = static_cast<std::uint16_t>(integer_of("--port", text, 0, 65535));
                 });
  command.option("--api-key", "KEY", "The bearer token that the API needs; or SERVECAST_API_KEY",
                 [&](const std::string& key) { options.api_key = checked_key("--api-key", key); });
  command.option("--max-body-mib", "N", "The largest request (default 32)",
                 [&](const std::string& text) {
                   options.max_body_bytes = kMiB * integer_of("--max-body-mib", text, 1, 1024);
                 });
  command.option("--max-connections", "N", "Open at a time; more get 503 (default 65536)",
                 [&](const std::string& text) {
                   options.max_connections = integer_of("--max-connections", text, 1, 10'000'000);
                 });
  add_seconds(command, "--client-timeout",
              "For a request to arrive, and for a client that stops reading (default 30)",
              options.client_timeout);
  add_seconds(command, "--drain-timeout", "For requests in flight after SIGTERM (default 30)",
              options.drain_timeout);
}

std::vector<std::string> adopt_api_key(const std::vector<std::string>& server_commands,
                                       live::http::ServerOptions& options) {
  std::vector<std::string> warnings;
  if (!options.api_key.empty()) return warnings;
  const auto keys = config::values_in_commands(server_commands, "--api-key", warnings);
  if (!keys.empty()) options.api_key = checked_key("the --api-key of --server-command", keys[0]);
  if (keys.size() > 1)
    warnings.emplace_back("Of the API keys in --server-command, only the first is accepted.");
  return warnings;
}

void run_server(live::http::Server& server) {
  server.run([&] { print_answer(server.url() + "\n"); });
}

}  // namespace servecast::cli
