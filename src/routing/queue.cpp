#include "routing/queue.h"

#include <algorithm>
#include <limits>

namespace servecast::routing {

using config::RouterQueuePolicy;

Queue::Queue(const Settings& settings) : settings_(settings) {
  for (const config::RouterQueue& named : settings.keys.policy_classes)
    classes_.push_back({settings.keys.completed(named)});
  if (classes_.empty()) classes_.push_back({settings.keys.queue});
}

bool Queue::is_full(const Call& call, std::int64_t targets) const {
  const Class& own = class_of(call);
  const auto reached = [&](std::int64_t amount, std::optional<std::int64_t> limit) {
    return limit && amount >= *limit * targets;
  };
  return reached(own.requests, own.rules.request_queue_limit_per_worker) ||
         reached(own.prompt_tokens, own.rules.raw_isl_token_queue_limit_per_worker) ||
         reached(own.cached_tokens, own.rules.cached_token_queue_limit_per_worker);
}

void Queue::push(const Waiter& waiter) {
  Class& own = classes_[index_of(waiter.call)];
  ++own.requests;
  own.prompt_tokens += waiter.call.prompt.length;
  own.cached_tokens += waiter.cached;
  places_.emplace(waiter.call.id, own.lanes[waiter.lane].emplace(key_of(waiter), waiter).first);
}

std::optional<Waiter> Queue::pop(const IsOpen& is_open) {
  heads_.clear();
  for (const Class& own : classes_) heads_.push_back(head(own, is_open));
  const std::optional<std::size_t> turn = take_turns();
  if (!turn) return std::nullopt;
  Class& own = classes_[*turn];
  const Waiter waiter = remove(heads_[*turn].value_or(Place{}));
  own.deficit -= waiter.work();
  const std::optional<Place> next = head(own, [](const auto&, Lane) { return true; });
  const bool goes_on = next && (*next)->second.work() <= own.deficit;
  if (!next) own.deficit = 0;
  cursor_ = goes_on ? *turn : (*turn + 1) % classes_.size();
  return waiter;
}

void Queue::refund(const Waiter& waiter) {
  classes_[index_of(waiter.call)].deficit += waiter.work();
}

std::optional<Waiter> Queue::withdraw(workload::RequestId id) {
  const auto place = places_.find(id);
  if (place == places_.end()) return std::nullopt;
  return remove(place->second);
}

Time Queue::next_deadline() const {
  Time next = kNever;
  for (const Class& own : classes_) {
    if (!own.rules.controlled_delay.value_or(false)) continue;
    for (const auto& [lane, line] : own.lanes)
      next = std::min(next, deadline(line.begin()->second.call));
  }
  return next;
}

std::optional<Waiter> Queue::pop_overdue(Time now) {
  for (const Class& own : classes_) {
    if (!own.rules.controlled_delay.value_or(false)) continue;
    for (const auto& [lane, line] : own.lanes)
      if (deadline(line.begin()->second.call) <= now) return remove(line.begin());
  }
  return std::nullopt;
}

std::size_t Queue::index_of(const Call& call) const {
  return call.policy_class < settings_.classes.size() ? settings_.classes[call.policy_class].queue
                                                      : 0;
}

Time Queue::deadline(const Call& call) const {
  std::optional<double> slo_ms;
  if (call.policy_class < settings_.classes.size())
    slo_ms = settings_.classes[call.policy_class].slo_ttft_ms;
  if (!slo_ms) slo_ms = rules_of(call).slo_ttft_ms;
  return slo_ms ? call.arrival + from_ms(*slo_ms) : kNever;
}

Queue::Key Queue::key_of(const Waiter& waiter) const {
  const Call& call = waiter.call;
  const double jump =
      std::max<double>(0, call.priority != 0 ? call.priority : call.hints.latency_sensitivity);
  const double arrival_s = to_ms(call.arrival) / 1000;
  Key key{-std::int64_t{call.strict_priority}, 0, waiter.since, call.id};
  // Without thresholds, only a policy makes requests wait, and it does so to let short ones pass.
  const RouterQueuePolicy usual =
      settings_.keys.has_thresholds() || settings_.keys.policy != config::RouterPolicy::kThompson
          ? RouterQueuePolicy::kFcfs
          : RouterQueuePolicy::kWspt;
  switch (rules_of(call).queue_policy.value_or(usual)) {
    case RouterQueuePolicy::kFcfs:
      key.rank = arrival_s - jump;
      break;
    case RouterQueuePolicy::kLcfs:
      key.rank = -arrival_s - jump;
      break;
    case RouterQueuePolicy::kWspt:
      key.rank = -(1 + jump) / waiter.work();
      break;
    case RouterQueuePolicy::kEdf:
      key.tier = deadline(call).time_since_epoch().count();
  }
  return key;
}

std::optional<Queue::Place> Queue::head(const Class& own, const IsOpen& is_open) {
  std::optional<Place> first;
  for (const auto& [lane, line] : own.lanes)
    if ((!first || line.begin()->first < (*first)->first) && is_open(own.rules, lane))
      first = line.begin();
  return first;
}

// The class that can pay for its head first. One that is blocked earns nothing.
std::optional<std::size_t> Queue::take_turns() {
  std::int64_t rounds = std::numeric_limits<std::int64_t>::max();
  for (std::size_t step = 0; step < classes_.size(); ++step) {
    const std::size_t index = (cursor_ + step) % classes_.size();
    Class& own = classes_[index];
    if (own.lanes.empty()) own.deficit = 0;
    const std::optional<Place>& first = heads_[index];
    if (!first) continue;
    const Tokens work = (*first)->second.work();
    if (own.deficit < work) own.deficit += own.rules.quantum;
    if (own.deficit >= work) return index;
    rounds = std::min(rounds, (work - own.deficit + own.rules.quantum - 1) / own.rules.quantum);
  }
  // Nobody could: skip the rounds until somebody can.
  std::optional<std::size_t> turn;
  for (std::size_t step = 0; step < classes_.size(); ++step) {
    const std::size_t index = (cursor_ + step) % classes_.size();
    const std::optional<Place>& first = heads_[index];
    if (!first) continue;
    Class& own = classes_[index];
    own.deficit += rounds * own.rules.quantum;
    if (!turn && own.deficit >= (*first)->second.work()) turn = index;
  }
  return turn;
}

Waiter Queue::remove(Place place) {
  const Waiter waiter = place->second;
  Class& own = classes_[index_of(waiter.call)];
  --own.requests;
  own.prompt_tokens -= waiter.call.prompt.length;
  own.cached_tokens -= waiter.cached;
  const auto lane = own.lanes.find(waiter.lane);
  lane->second.erase(place);
  if (lane->second.empty()) own.lanes.erase(lane);
  places_.erase(waiter.call.id);
  return waiter;
}

}  // namespace servecast::routing
