#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "kv/listener.h"

/// KV events as vLLM, SGLang and Dynamo send them.
namespace servecast::live::events {

struct Event {
  enum class Kind : std::uint8_t { kStored, kRemoved, kCleared, kUnknown };

  Kind kind = Kind::kUnknown;
  /// Opaque. A signed hash is its bits, and a digest its last eight bytes.
  std::vector<std::uint64_t> hashes{};
  kv::Tier tier = kv::Tier::kGpu;
  std::int32_t group = 0;  ///< a hybrid model has a cache for each kind of layer

  // Of a store.
  std::optional<std::uint64_t> parent{};  ///< unset at the start of a prompt
  /// `block_size` for each hash; or none, as tiers below the GPU may send.
  std::vector<std::uint32_t> tokens{};
  Tokens block_size = 0;
  /// Its group keeps every token, and so is the one to match prompts against.
  bool is_full_attention = true;
  /// More than its tokens went into its hashes: an adapter, a salt or an image.
  bool is_salted = false;
  std::string session{};

  bool operator==(const Event&) const = default;
};

/// What one rank publishes after a pass.
struct Batch {
  double unix_seconds = 0;
  std::vector<Event> events{};
  std::optional<std::int32_t> dp_rank{};

  bool operator==(const Batch&) const = default;
};

/// MessagePack, in the layout that every known reader takes.
std::string encode(const Batch& batch);
/// Reads positional and named layouts. Nothing if `payload` is malformed.
std::optional<Batch> decode(std::string_view payload);

/// As on the wire, such as `BlockStored`; or `Unknown`.
std::string_view name_of(Event::Kind kind);
/// `GPU`, `CPU` or `STORAGE`.
std::string_view medium_of(kv::Tier tier);

}  // namespace servecast::live::events
