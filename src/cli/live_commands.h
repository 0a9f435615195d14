#pragma once

#include <array>

#include "cli/command_line.h"

namespace servecast::cli {

/// The commands that `servecast` hands to `servecast-live`, so that it loads none of their
/// libraries. live/commands.cpp defines them.
inline constexpr auto kLiveCommands = std::to_array<Entry>({
    {"serve", "Stand in for a deployment: its API, pace, metrics and KV events"},
    {"route", "Route requests to real servers, by any policy of predict"},
    {"observe", "Follow the KV events and hit rate of running servers"},
    {"metrics", "Sum up a window of what Prometheus has scraped"},
    {"up", "Start workers, a router and monitoring"},
    {"status", "Say which parts of the stack are ready"},
    {"down", "Stop what up has started"},
});

}  // namespace servecast::cli
