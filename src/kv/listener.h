#pragma once

#include <cstdint>
#include <optional>

#include "kv/block_range.h"
#include "workload/request.h"

namespace servecast::kv {

enum class Tier : std::uint8_t { kGpu, kHost, kStorage };

/// Is told of every copy of a block that a cache gains or loses. A range's edge is alive during the
/// call.
class Listener {
 public:
  virtual ~Listener() = default;
  /// `request` made them visible; the tiers below the GPU name none.
  virtual void on_store(const BlockRange& blocks, std::optional<workload::RequestId> request) = 0;
  virtual void on_evict(const BlockRange& blocks) = 0;
};

}  // namespace servecast::kv
