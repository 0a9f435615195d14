#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "live/events/batch.h"
#include "live/events/source.h"
#include "live/net/loop.h"

namespace servecast::live::events {

/// Sends the KV events of one rank as vLLM does, and keeps the latest batches for replay.
class Publisher {
 public:
  static constexpr int kMostKeptBatches = 10'000;
  static constexpr std::int64_t kMostKeptBytes = 16 * kMiB;

  struct Options {
    Source source;
    std::string topic{};
    bool connects = false;  ///< to a subscriber that listens; replay is bound either way
  };

  /// Throws a run error if it cannot have its endpoints.
  Publisher(Loop& loop, const Options& options);
  ~Publisher();

  /// With the ports that it got.
  const Source& source() const;
  void publish(const Batch& batch);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace servecast::live::events
