#include "routing/router.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"

namespace servecast::routing {
namespace {

using workload::Reason;
using workload::RequestId;
using Verdict = Decision::Verdict;

bool is_over(double amount, std::optional<double> share, double whole) {
  return share && amount > *share * whole;
}

bool is_busy(const config::RouterQueue& rules, const Load& load) {
  return is_over(load.prefill_tokens, rules.prefill_busy_threshold_frac,
                 load.info.max_batched_tokens) ||
         is_over(load.blocks, rules.decode_busy_threshold_frac, load.info.blocks);
}

bool limits_blocks(const config::Router& keys) {
  const auto limits = [](const config::RouterQueue& rules) {
    return rules.decode_busy_threshold_frac.has_value();
  };
  return keys.active_decode_blocks_threshold || limits(keys.queue) ||
         std::ranges::any_of(keys.policy_classes, limits);
}

Decision shed(const Call& call, Reason reason, Time queued_at = kNever) {
  return {.id = call.id, .verdict = Verdict::kShed, .reason = reason, .queued_at = queued_at};
}

}  // namespace

Router::Router(std::shared_ptr<const Settings> settings, Fleet fleet, workload::PrefixTree& tree,
               decltype(&make_policy) make)
    : settings_(std::move(settings)),
      keys_(settings_->keys),
      fleet_(std::move(fleet)),
      tree_(tree),
      policy_(make({*settings_, fleet_,
                    RandomStream(keys_.seed, "router", static_cast<std::uint64_t>(fleet_.stage))})),
      needs_(policy_->needs()),
      keeps_books_(!keys_.is_blind()),
      index_(keys_, fleet_, tree),
      bookings_(keys_, fleet_, needs_.blocks || limits_blocks(keys_), tree),
      affinity_(keys_.session_affinity),
      queue_(*settings_) {}

void Router::open(TargetId target, const TargetInfo& info) {
  if (is_open(target)) return;
  Load& own = bookings_.load(target);
  const bool is_new = own.info.blocks == 0 && own.requests == 0;
  own.info = info;
  if (is_new) policy_->on_target(target);
  open_.insert(std::ranges::lower_bound(open_, target), target);
  stirred_ = true;
}

void Router::close(TargetId target) {
  std::erase(open_, target);
  affinity_.unbind(target);
  stirred_ = true;
}

void Router::lose(TargetId target, Time now) {
  close(target);
  for (const RequestId id : bookings_.placed_by(now, target)) on_end(id, Fate::kFailed, 0, now);
  index_.clear(target);
  bookings_.load(target) = {};
}

Decision Router::submit(Call call, Time now) {
  if (!keeps_books_ && !open_.empty() && waiting() == 0) {
    const View view{now, open_, open_.size(), 0, 0, 0, bookings_.loads()};
    return {.id = call.id, .target = policy_->choose(call, view).target};
  }
  if (now >= next_sweep_) expire_bookings(now);
  if (!call.is_retry) budgets_.count(call.hints, now);
  bookings_.drain(now);
  const Lane lane = lane_of(call, now);
  const Block block = narrow(call, lane, now);
  if (block == Block::kOverloaded) return shed(call, Reason::kOverloaded);
  if (block == Block::kBusy) return enqueue(call, lane, now);
  if (waiting() > 0) stirred_ = true;
  if (queue_.has_backlog(call, lane)) return enqueue(call, lane, now);
  const std::optional<Decision> decision = place(call, now);
  return decision ? *decision : enqueue(call, lane, now);
}

std::optional<Decision> Router::withdraw(RequestId id) {
  ensure(held_.empty(), "a router's news is read to its end");
  const std::optional<Waiter> waiter = queue_.withdraw(id);
  if (!waiter) return std::nullopt;
  return Decision{.id = id, .verdict = Verdict::kWithdrawn, .queued_at = waiter->since};
}

void Router::on_tokens(RequestId id, Tokens count, Time now) {
  const Booking* first = bookings_.add_tokens(id, count, now);
  if (first) policy_->on_first_token(*first, now);
  stirred_ |= first != nullptr || keys_.track_output_blocks;
}

void Router::on_end(RequestId id, Fate fate, Tokens generated, Time now) {
  Booking* ended = bookings_.find(id);
  if (!ended) return;
  ended->generated = generated;
  policy_->on_end(*ended, fate, now);
  affinity_.on_end(*ended, fate, now);
  bookings_.remove(id, now);
  stirred_ = true;
}

Time Router::next_timer() const {
  return waiting() == 0 ? kNever : std::min(held_until_, queue_.next_deadline());
}

std::optional<Decision> Router::next(Time now) {
  if (const std::optional<Waiter> late = queue_.pop_overdue(now))
    return shed(late->call, Reason::kOverdue, late->since);
  if (held_.empty()) held_until_ = kNever;  // all are about to be asked again
  stirred_ = true;
  bookings_.drain(now);
  const auto has_room = [this](const config::RouterQueue& rules, Lane lane) {
    return has_free_target(rules, lane);
  };
  while (std::optional<Waiter> waiter = queue_.pop(has_room)) {
    // Its session may have been bound or freed while it waited.
    waiter->lane = lane_of(waiter->call, now);
    const bool may_go = narrow(waiter->call, waiter->lane, now) == Block::kNone;
    if (std::optional<Decision> decision = may_go ? place(waiter->call, now) : std::nullopt) {
      decision->queued_at = waiter->since;
      return decision;
    }
    queue_.refund(*waiter);
    held_.push_back(*waiter);
  }
  for (const Waiter& waiter : held_) queue_.push(waiter);
  held_.clear();
  stirred_ = false;
  return std::nullopt;
}

bool Router::is_open(TargetId target) const { return std::ranges::binary_search(open_, target); }

bool Router::is_overloaded(const Load& load) const {
  return is_over(load.blocks, keys_.active_decode_blocks_threshold, load.info.blocks) ||
         is_over(load.prefill_tokens, keys_.active_prefill_tokens_threshold, 1) ||
         is_over(load.prefill_tokens, keys_.active_prefill_tokens_threshold_frac,
                 load.info.max_batched_tokens);
}

bool Router::is_in(Lane lane, TargetId target) const {
  if (lane.target != kNoTarget) return target == lane.target;
  const TargetInfo& info = load(target).info;
  return lane.dp_rank == workload::kAnyRank || lane.dp_rank % info.dp_ranks == info.dp_rank;
}

Lane Router::lane_of(const Call& call, Time now) {
  if (call.target != kNoTarget && is_open(call.target)) return {call.target};
  const Lane asked{kNoTarget, call.dp_rank};
  const TargetId bound = affinity_.target_of(call, now);
  return bound != kNoTarget && affinity_.is_hard() && is_in(asked, bound) ? Lane{bound} : asked;
}

bool Router::has_free_target(const config::RouterQueue& rules, Lane lane) const {
  const auto is_free = [&](TargetId target) {
    return is_in(lane, target) && !is_busy(rules, load(target)) && !is_overloaded(load(target));
  };
  if (lane.target == kNoTarget) return std::ranges::any_of(open_, is_free);
  // Those that waited for a target that has gone are given another lane as they leave this one.
  return !is_open(lane.target) || is_free(lane.target);
}

// Sets `eligible_`.
Router::Block Router::narrow(const Call& call, Lane lane, Time now) {
  const config::RouterQueue& rules = queue_.rules_of(call);
  eligible_ = open_;
  if (lane != Lane{} || rules.has_threshold() || keys_.excludes_workers() ||
      call.failed_on != kNoTarget) {
    narrowed_.clear();
    for (const TargetId target : open_)
      if (is_in(lane, target)) narrowed_.push_back(target);
    if (narrowed_.empty()) return Block::kBusy;
    std::erase_if(narrowed_, [&](TargetId target) { return is_overloaded(load(target)); });
    if (narrowed_.empty()) return Block::kOverloaded;
    std::erase_if(narrowed_, [&](TargetId target) { return is_busy(rules, load(target)); });
    if (narrowed_.size() > 1) std::erase(narrowed_, call.failed_on);
    eligible_ = narrowed_;
  }
  if (eligible_.empty()) return Block::kBusy;
  if (const TargetId bound = affinity_.target_of(call, now); bound != kNoTarget) {
    const auto kept = std::ranges::equal_range(eligible_, bound);
    if (!kept.empty()) eligible_ = kept;
  }
  return Block::kNone;
}

View Router::look(const Call& call, Time now) {
  View view{.now = now,
            .eligible = eligible_,
            .open_targets = open_.size(),
            .prompt_blocks = call.prompt.length / fleet_.block_size,
            .loads = bookings_.loads()};
  kv::split_by_edge(tree_, fleet_.block_size, {call.prompt.edge, 0, view.prompt_blocks}, prompt_);
  index_.match(prompt_, view);
  bookings_.match(prompt_, view);
  return view;
}

std::optional<Decision> Router::place(const Call& call, Time now) {
  if (affinity_.lacks_room(call)) return shed(call, Reason::kTooManySessions);
  const View view = look(call, now);
  const Choice choice = policy_->choose(call, view);
  if (choice.target == kNoTarget) {
    ensure(choice.until > now, "a policy holds a request until a later time");
    held_until_ = std::min(held_until_, choice.until);
    return std::nullopt;
  }
  Decision decision{.id = call.id, .target = choice.target};
  if (!keeps_books_) return decision;
  const auto cached =
      static_cast<Tokens>(std::lround(view.weighted_blocks(choice.target) * fleet_.block_size));
  const Tokens uncached = fleet_.stage == Stage::kDecode ? 0 : call.prompt.length - cached;
  bookings_.add({.call = call, .target = choice.target, .placed = now, .uncached = uncached},
                prompt_);
  index_.place(call, prompt_, view, decision);
  affinity_.on_placed(call, choice.target, now);
  return decision;
}

Decision Router::enqueue(const Call& call, Lane lane, Time now) {
  // With no target open, requests wait for one, within the limits of one.
  if (queue_.is_full(call, std::max<std::int64_t>(1, std::ssize(open_))))
    return shed(call, Reason::kQueueFull);
  const View view = look(call, now);
  double cached = 0;
  for (const TargetId target : open_)
    if (is_in(lane, target)) cached = std::max(cached, view.weighted_blocks(target));
  queue_.push({call, lane, now, static_cast<Tokens>(std::lround(cached * fleet_.block_size))});
  return {.id = call.id, .verdict = Verdict::kQueued, .queued_at = now};
}

void Router::expire_bookings(Time now) {
  constexpr int kSweepsPerTtl = 10;
  next_sweep_ = now + needs_.booking_ttl / kSweepsPerTtl;
  for (const RequestId id : bookings_.placed_by(now - needs_.booking_ttl))
    on_end(id, Fate::kExpired, 0, now);
}

}  // namespace servecast::routing
