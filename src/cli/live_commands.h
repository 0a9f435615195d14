#pragma once

#include <initializer_list>

#include "cli/command_line.h"

namespace servecast::cli {

/// The commands that `servecast` hands to `servecast-live`, so that it loads none of their
/// libraries. live/commands.cpp defines them.
inline constexpr std::initializer_list<Entry> kLiveCommands = {
    {"observe", "Follow the KV events and hit rate of running servers"},
};

}  // namespace servecast::cli
