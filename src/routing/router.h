#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "routing/bookings.h"
#include "routing/cache_index.h"
#include "routing/policy.h"
#include "routing/queue.h"
#include "routing/sessions.h"

namespace servecast::routing {

/// Places the requests of one pool: it narrows the targets down, queues while those are busy, has
/// its policy choose, and keeps the books. It does no I/O and reads no clock. Its driver tells it
/// what happens, in order of time, and calls `next` for as long as it `has_news`.
class Router {
 public:
  /// `make` is for tests. The prompts of calls and events are in `tree`.
  Router(std::shared_ptr<const Settings> settings, Fleet fleet, workload::PrefixTree& tree,
         decltype(&make_policy) make = make_policy);
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;

  /// Otherwise it need not be told of tokens and ends, and it ignores what calls ask for.
  bool keeps_books() const { return keeps_books_; }
  const Needs& needs() const { return needs_; }
  std::optional<Learning> learning() const { return policy_->learning(); }
  CacheIndex& index() { return index_; }
  const Load& load(TargetId target) const { return bookings_.loads()[target]; }
  bool is_open(TargetId target) const;
  std::size_t waiting() const { return queue_.size() + held_.size(); }

  /// A target starts to take requests: a new one, or one that was closed or lost.
  void open(TargetId target, const TargetInfo& info);
  /// It takes no more, and finishes those that it has.
  void close(TargetId target);
  /// It is gone with its caches, and its requests have failed. They may be submitted again.
  void lose(TargetId target, Time now);
  void on_metrics(TargetId target, const Metrics& metrics) {
    bookings_.load(target).metrics = metrics;
  }

  /// The caller keeps the prompt in the tree until the call is placed, shed or withdrawn.
  Decision submit(Call call, Time now);
  /// Takes a request out of the queue, if it is there.
  std::optional<Decision> withdraw(workload::RequestId id);
  /// These two ignore a request that is not placed. Of tokens it needs only the first, unless it
  /// tracks output blocks.
  void on_tokens(workload::RequestId id, Tokens count, Time now);
  void on_end(workload::RequestId id, Fate fate, Tokens generated, Time now);

  /// When it has news even if it is told nothing.
  Time next_timer() const;
  bool has_news(Time now) const { return waiting() > 0 && (stirred_ || next_timer() <= now); }
  /// The next waiting request to be placed or shed, if there is one.
  std::optional<Decision> next(Time now);

 private:
  /// Why a request cannot be placed now, if it cannot.
  enum class Block : std::uint8_t { kNone, kBusy, kOverloaded };

  bool is_overloaded(const Load& load) const;
  bool is_in(Lane lane, TargetId target) const;
  Lane lane_of(const Call& call, Time now);
  bool has_free_target(const config::RouterQueue& rules, Lane lane) const;
  Block narrow(const Call& call, Lane lane, Time now);

  View look(const Call& call, Time now);
  /// Nothing if the policy holds it back.
  std::optional<Decision> place(const Call& call, Time now);
  Decision enqueue(const Call& call, Lane lane, Time now);
  void expire_bookings(Time now);

  std::shared_ptr<const Settings> settings_;
  const config::Router& keys_;
  const Fleet fleet_;
  workload::PrefixTree& tree_;
  std::unique_ptr<Policy> policy_;
  const Needs needs_;
  const bool keeps_books_;
  CacheIndex index_;
  Bookings bookings_;
  Affinity affinity_;
  ReuseBudgets budgets_;
  Queue queue_;

  std::vector<TargetId> open_;  // ascending
  /// Something has happened that could let a waiting request go.
  bool stirred_ = false;
  /// Out of the queue, so that others get their turn, until `next` has run dry.
  std::vector<Waiter> held_;
  Time held_until_ = kNever;
  Time next_sweep_{};

  // Of the call in hand.
  std::vector<TargetId> narrowed_;
  std::span<const TargetId> eligible_;
  std::vector<kv::BlockRange> prompt_;
};

}  // namespace servecast::routing
