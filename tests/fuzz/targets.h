#pragma once

#include <array>
#include <string_view>

/// What the fuzzers run. A target gives its input to the readers as a user or a peer would, and
/// then uses what was read. It throws an `Error` if they refuse it; anything else is a fault.
namespace servecast::fuzz {

void read_traces(std::string_view input);
void read_configuration(std::string_view input);
void read_stores(std::string_view input);
void read_http(std::string_view input);
void read_kv_events(std::string_view input);

struct Target {
  std::string_view name;  ///< also of its folder of seeds and its dictionary
  void (*read)(std::string_view input);
};

inline constexpr auto kTargets = std::to_array<Target>({
    {"traces", read_traces},
    {"configuration", read_configuration},
    {"stores", read_stores},
    {"http", read_http},
    {"kv_events", read_kv_events},
});

/// False if the input is refused. Throws if the message would carry its control characters to a
/// terminal.
bool accepts(const Target& target, std::string_view input);

}  // namespace servecast::fuzz
