#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace servecast::config {

enum class DatabaseMode : std::uint8_t { kSilicon, kHybrid, kEmpirical, kSol };
enum class FallbackPolicy : std::uint8_t { kDeny, kAllow };

/// Which operator tables are read, and how. Only what was given is set, so that a role can override
/// the engine's.
struct Tables {
  std::optional<DatabaseMode> database_mode;
  std::optional<FallbackPolicy> fallback_policy;
  std::optional<std::string> attention_backend;
  std::vector<std::string> systems_paths;  ///< `default`, or absolute

  // Roles do not have these.
  std::optional<std::string> backend_version;
  std::optional<std::string> moe_backend;
  std::optional<std::string> moe_kernel_source;
  std::optional<bool> enable_shared_layer;
  std::optional<bool> strict_provenance;
};

}  // namespace servecast::config
