#pragma once

#include <cstdint>
#include <optional>

/// The cache tiers below the GPU.
namespace servecast::config {

/// Stands for a size that is not one, until the configuration is checked.
inline constexpr std::int64_t kUnreadableSize = -1;

enum class TierScope : std::uint8_t { kPrivate, kClusterShared };
enum class WritePolicy : std::uint8_t { kWriteThrough, kWriteThroughSelective, kWriteBack };

struct HostOffload {
  /// Exactly one of the two.
  std::optional<std::int64_t> num_host_blocks;
  std::optional<std::int64_t> size;  ///< in bytes
  TierScope scope{};
  double d2h_bandwidth_gbps = 0;
  double h2d_bandwidth_gbps = 0;
  double shared_d2h_bandwidth_gbps = 0;
  double shared_h2d_bandwidth_gbps = 0;
  double latency_to_first_byte_ms = 0;

  bool is_sized() const { return num_host_blocks || size; }
  bool exists() const { return num_host_blocks || size > 0; }
};

/// SGLang's own name for its host tier.
struct HiCache {
  HostOffload host;
  WritePolicy write_policy{};
};

struct StorageOffload {
  /// Exactly one of the two.
  std::optional<std::int64_t> num_g3_blocks;
  std::optional<std::int64_t> size;  ///< in bytes
  TierScope scope{};
  double read_bandwidth_gbps = 0;
  double write_bandwidth_gbps = 0;
  double shared_read_bandwidth_gbps = 0;
  double shared_write_bandwidth_gbps = 0;
  double latency_to_first_byte_ms = 0;

  bool is_sized() const { return num_g3_blocks || size; }
  bool exists() const { return num_g3_blocks || size > 0; }
};

/// Pulls from the host memory of another rank.
struct Kvcr {
  double latency_to_first_byte_ms = 0;
  double bandwidth_gbps = 0;
};

}  // namespace servecast::config
