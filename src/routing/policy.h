#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/random.h"
#include "routing/call.h"
#include "routing/settings.h"

namespace servecast::routing {

/// What a target's metrics page says.
struct Metrics {
  double kv_usage = 0;  ///< the share of its blocks that requests hold
  std::int64_t running = 0;
  std::int64_t waiting = 0;
};

/// What a router knows of a target. All but `info` and `metrics` is its own bookkeeping.
struct Load {
  std::int32_t requests = 0;
  std::int32_t prefilling = 0;      ///< of those, the ones without a first token
  std::int64_t prefill_tokens = 0;  ///< what those were expected to prefill
  std::int64_t prompt_tokens = 0;   ///< of all its requests
  double blocks = 0;                ///< that they hold; 0 unless `Needs::blocks`
  TargetInfo info{};
  std::optional<Metrics> metrics{};  ///< the latest
};

/// The leading blocks of a prompt that a target caches. A block counts in its fastest tier only.
struct Overlap {
  std::int32_t device = 0;
  std::int32_t host = 0;
  std::int32_t disk = 0;

  std::int32_t total() const { return device + host + disk; }
};

/// What a policy decides by. It lasts for one call.
struct View {
  Time now{};
  /// The targets to choose from, ascending; never empty.
  std::span<const TargetId> eligible{};
  std::size_t open_targets = 0;    ///< that take requests, eligible or not
  std::int32_t prompt_blocks = 0;  ///< whole ones
  /// What a block in those tiers is worth, where one on the GPU is worth 1.
  double host_weight = 0;
  double disk_weight = 0;

  // By target.
  std::span<const Load> loads{};
  /// How far the prompt is cached on the GPU; there or on the host; and in any tier. All 0 without
  /// an index, and in a decode pool.
  std::span<const std::int32_t> on_device{};
  std::span<const std::int32_t> on_host{};
  std::span<const std::int32_t> on_disk{};
  /// How many of its blocks the requests in flight there hold already.
  std::span<const std::int32_t> in_use{};

  Overlap overlap(TargetId target) const {
    return {on_device[target], on_host[target] - on_device[target],
            on_disk[target] - on_host[target]};
  }
  double weighted_blocks(TargetId target) const {
    const Overlap found = overlap(target);
    return found.device + host_weight * found.host + disk_weight * found.disk;
  }
};

/// A policy's answer: a target, or else to keep the request in the queue.
struct Choice {
  TargetId target = kNoTarget;
  Time until = kNever;

  /// It is asked again whenever load is released, a request arrives or a target joins, and at
  /// `until`, which is later than now. Other requests may pass it.
  static Choice hold(Time until) { return {kNoTarget, until}; }
};

/// What a router must keep for a policy, besides what the keys ask for.
struct Needs {
  bool blocks = false;
  /// If not zero: how often it reads the targets' metrics, and their KV events.
  Duration metrics_interval{};
  Duration events_interval{};
  /// A request that has not ended after about this long is taken for lost.
  Duration booking_ttl = std::chrono::hours(1);
};

/// What a policy that learns can show of itself.
struct Learning {
  struct Arm {
    double overlap = 0;             ///< the cached share of the last prompt that it got
    double reward = 0;              ///< from 0 to 1; 0.5 is as good as expected
    std::optional<double> alpha{};  ///< of its Beta distribution, if it has one
    std::optional<double> beta{};
  };

  std::int64_t pending = 0;   ///< decisions whose outcome is still to come
  std::int64_t prefixes = 0;  ///< that are bound to a target
  /// Of the requests whose prefix had a target: those that went there, and those that did not.
  std::int64_t sticky = 0;
  std::int64_t switched = 0;
  std::int64_t timeouts = 0;
  std::vector<Arm> arms{};  ///< by target
};

/// Chooses targets in one pool. It does no I/O and reads no clock, and what it remembers must not
/// grow with the number of requests or sessions.
class Policy {
 public:
  virtual ~Policy() = default;

  virtual Needs needs() const { return {}; }
  virtual std::optional<Learning> learning() const { return std::nullopt; }
  /// A target that it names gets the request. It is asked even if only one is eligible.
  virtual Choice choose(const Call& call, const View& view) = 0;

  /// For a prefill pool the first token is also the end.
  virtual void on_first_token(const Booking& /*booking*/, Time /*now*/) {}
  /// Once for every request that it placed.
  virtual void on_end(const Booking& /*booking*/, Fate /*fate*/, Time /*now*/) {}
  /// A target has joined, before any view names it. It may have the id of one that is gone.
  virtual void on_target(TargetId /*target*/) {}
};

/// What a policy is made with. The first two outlive it.
struct Context {
  const Settings& settings;
  const Fleet& fleet;
  RandomStream random;
};

/// The one that `router.policy` names.
std::unique_ptr<Policy> make_policy(const Context& context);

}  // namespace servecast::routing
