#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "routing/call.h"
#include "routing/settings.h"

namespace servecast::routing {

/// The targets that a request may go to. Requests of one lane do not hold up those of another.
struct Lane {
  TargetId target = kNoTarget;  ///< if only that
  std::int16_t dp_rank = workload::kAnyRank;

  auto operator<=>(const Lane&) const = default;
};

struct Waiter {
  Call call;
  Lane lane;
  Time since{};
  Tokens cached = 0;  ///< on the best target, when it joined

  Tokens work() const { return std::max(1, call.prompt.length - cached); }
};

/// The requests that wait at a router. Each policy class has an order of its own, and classes
/// share by deficit round robin.
class Queue {
 public:
  /// Whether a lane of a class has a target that is not busy.
  using IsOpen = std::function<bool(const config::RouterQueue& rules, Lane lane)>;

  explicit Queue(const Settings& settings);

  bool empty() const { return places_.empty(); }
  std::size_t size() const { return places_.size(); }
  const config::RouterQueue& rules_of(const Call& call) const { return class_of(call).rules; }
  bool has_backlog(const Call& call, Lane lane) const {
    return class_of(call).lanes.contains(lane);
  }
  /// Whether the class of `call` has reached a limit, with this many targets.
  bool is_full(const Call& call, std::int64_t targets) const;

  void push(const Waiter& waiter);
  /// The next to leave, which its class has paid for.
  std::optional<Waiter> pop(const IsOpen& is_open);
  /// Gives back what was paid for a request that did not leave after all.
  void refund(const Waiter& waiter);
  std::optional<Waiter> withdraw(workload::RequestId id);

  /// When a request is next to be shed for its delay, and one that is by `now`.
  Time next_deadline() const;
  std::optional<Waiter> pop_overdue(Time now);

 private:
  /// The least leaves first.
  struct Key {
    std::int64_t tier = 0;
    double rank = 0;
    Time since{};
    workload::RequestId id = 0;

    auto operator<=>(const Key&) const = default;
  };
  using Line = std::map<Key, Waiter>;
  struct Class {
    config::RouterQueue rules;
    std::map<Lane, Line> lanes{};  // none is empty
    std::int64_t deficit = 0;
    std::int64_t requests = 0;
    std::int64_t prompt_tokens = 0;
    std::int64_t cached_tokens = 0;
  };
  using Place = Line::const_iterator;

  std::size_t index_of(const Call& call) const;
  const Class& class_of(const Call& call) const { return classes_[index_of(call)]; }
  Time deadline(const Call& call) const;
  Key key_of(const Waiter& waiter) const;
  static std::optional<Place> head(const Class& own, const IsOpen& is_open);
  std::optional<std::size_t> take_turns();
  Waiter remove(Place place);

  const Settings& settings_;
  std::vector<Class> classes_;
  std::size_t cursor_ = 0;
  std::unordered_map<workload::RequestId, Place> places_;
  std::vector<std::optional<Place>> heads_;  // by class
};

}  // namespace servecast::routing
