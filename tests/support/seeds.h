#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace servecast::testing {

struct Seeds {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

/// `count` seeds from 0, unless SERVECAST_SCENARIOS and SERVECAST_FIRST_SEED choose others.
inline Seeds chosen_seeds(std::uint64_t count) {
  const auto from_environment = [](const char* name, std::uint64_t otherwise) -> std::uint64_t {
    const char* text = std::getenv(name);
    return text ? std::stoull(text) : otherwise;
  };
  return {from_environment("SERVECAST_FIRST_SEED", 0),
          from_environment("SERVECAST_SCENARIOS", count)};
}

}  // namespace servecast::testing
