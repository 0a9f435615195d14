#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "perfdata/database.h"

namespace servecast::timing {

/// How operators are timed.
struct TableSettings {
  enum class Mode : std::uint8_t {
    kSilicon,  ///< what no table has is an error
    kHybrid,   ///< it takes the fitted model's time
    kSol,      ///< everything runs at the speed of light
  };

  Mode mode = Mode::kSilicon;
  const perfdata::Database* database = nullptr;  ///< not needed for `kSol`, nor after building

  // The user's choices of kernel; empty for the engine's own.
  std::string attention_backend{};
  std::string moe_backend{};
  std::string moe_kernel_source{};
  std::string moe_dtype{};  ///< some names of a format choose a kernel too
  bool forces_attention_math = false;
};

}  // namespace servecast::timing
