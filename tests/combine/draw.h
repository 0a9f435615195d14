#pragma once

#include <cstdint>

#include "config/value.h"

namespace servecast::combine {

/// A configuration with keys from all over the schema, and tiny traffic. Each key has its own
/// random stream, so a new one leaves the others of a seed as they were. Nearly all can run.
config::Value draw_scenario(std::uint64_t seed);

}  // namespace servecast::combine
