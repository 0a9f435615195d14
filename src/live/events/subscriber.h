#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "live/events/batch.h"
#include "live/events/source.h"
#include "live/net/loop.h"

namespace servecast::live::events {

/// Follows the KV events of one rank, whenever its publisher is there. Given a replay endpoint, it
/// fetches the history as it connects, and what it has missed at each gap.
class Subscriber {
 public:
  static constexpr std::int64_t kMostBatchBytes = 32 * kMiB;

  /// Neither may destroy the subscriber.
  struct Handlers {
    /// In order, and each once between two resets.
    std::function<void(std::uint64_t number, const Batch&)> on_batch;
    /// Batches are lost, or the publisher is a new one: forget what it held.
    std::function<void()> on_reset;
  };

  struct Counts {
    std::int64_t batches = 0;
    std::int64_t replayed = 0;  ///< of those
    std::int64_t bad_frames = 0;
    std::int64_t gaps = 0;
    std::int64_t lost = 0;  ///< batches of gaps that could not be filled
    std::int64_t restarts = 0;
  };

  /// Throws a run error for an endpoint that nobody could connect to.
  Subscriber(Loop& loop, const Source& source, Handlers handlers);
  ~Subscriber();

  const Counts& counts() const;
  /// Whether it has ever reached the publisher.
  bool has_connected() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace servecast::live::events
