#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "base/units.h"
#include "config/router.h"

namespace servecast::routing {

/// What the user chose. It holds for every pool, and any number of runs may share it.
struct Settings {
  struct Class {
    std::uint16_t queue = 0;              ///< its place in `keys.policy_classes`
    std::optional<double> slo_ttft_ms{};  ///< unset, the queue's holds
  };

  config::Router keys{};
  /// By `Call::policy_class`. Calls of any other class go to the first queue.
  std::vector<Class> classes{};
};

/// The part of a request that a pool runs.
enum class Stage : std::uint8_t { kWhole, kPrefill, kDecode };

/// What all the targets of one router have in common.
struct Fleet {
  Stage stage = Stage::kWhole;
  Tokens block_size = 1;
  /// Round robin visits targets this far apart: one rank of every worker before the next rank.
  std::uint32_t stride = 1;
  bool shares_host = false;
  bool shares_storage = false;
  bool pulls_from_peers = false;
  /// For `prefill_load_model`: how long an idle target takes over the rest of a prompt.
  std::function<Duration(Tokens cached, Tokens prompt)> prefill_time{};
  /// Takes the lines of JSON with which a policy explains itself, where its keys ask for them.
  std::function<void(std::string_view line)> trace{};
};

/// What a target says of itself when it joins.
struct TargetInfo {
  std::uint16_t dp_rank = 0;
  std::uint16_t dp_ranks = 1;  ///< of its worker
  std::int64_t blocks = 0;
  Tokens max_batched_tokens = 0;
};

}  // namespace servecast::routing
