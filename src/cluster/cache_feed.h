#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/time.h"
#include "kv/listener.h"
#include "routing/decision.h"

namespace servecast::routing {
class Router;
}

namespace servecast::cluster {

/// Carries what the caches of a pool gain and lose to its router's index. As in the engines, a rank
/// publishes what its GPU cache did when its next pass ends, and the tiers below publish at once.
class CacheFeed {
 public:
  /// An event arrives `lag` after it is published, and is read at the next multiple of `interval`.
  CacheFeed(routing::Router& router, workload::PrefixTree& tree, const Time& now, Duration lag,
            Duration interval);
  ~CacheFeed();

  /// The listener for a cache, which passes everything on to `next`, if any.
  kv::Listener* tap(routing::TargetId rank, kv::Tier tier, bool is_shared, kv::Listener* next);

  /// It is told of each request from before it is placed until it ends. Only its first
  /// `shared_blocks` can be in another's prompt before then.
  void expect(workload::RequestId id, std::int32_t shared_blocks, std::uint64_t session);
  void forget(workload::RequestId id) { senders_.erase(id); }

  /// Whether it matters when an event was published, and not only that it has been.
  bool takes_time() const { return lag_ != Duration{} || interval_ != Duration{}; }
  /// A pass of `rank` has ended at `at`, which may lie in a stretch that is being caught up with.
  void publish(routing::TargetId rank, Time at);
  /// Hands the router all that has reached it.
  void deliver();
  /// Drops what a rank that has vanished had sent, and stops listening to its caches.
  void disconnect(routing::TargetId rank);

 private:
  class Source;
  struct Sender {
    std::int32_t shared_blocks;
    std::uint64_t session;
  };

  routing::Router& router_;
  workload::PrefixTree& tree_;
  const Time& now_;
  Duration lag_;
  Duration interval_;
  std::unordered_map<workload::RequestId, Sender> senders_;  // only where they matter
  std::vector<std::unique_ptr<Source>> sources_;
  std::vector<Source*> gpus_;  // by rank
};

}  // namespace servecast::cluster
