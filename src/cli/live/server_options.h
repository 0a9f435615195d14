#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"
#include "live/http/server.h"

namespace servecast::cli {

/// Throws a usage error that names `source`, and not the key, unless it fits in a header.
std::string checked_key(std::string_view source, const std::string& key);

void add_seconds(Command& command, const std::string& flag, const std::string& help,
                 Duration& duration);

/// `--host`, `--port`, `--api-key` (or `SERVECAST_API_KEY`) and the limits.
void add_server_options(Command& command, live::http::ServerOptions& options);

/// Without a key of its own, a server takes that of `--server-command`. Returns warnings.
std::vector<std::string> adopt_api_key(const std::vector<std::string>& server_commands,
                                       live::http::ServerOptions& options);

/// Prints the URL as the first line of standard output, and serves until a signal.
void run_server(live::http::Server& server);

}  // namespace servecast::cli
