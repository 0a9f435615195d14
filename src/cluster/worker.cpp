#include "cluster/worker.h"

#include <algorithm>
#include <cmath>

#include "cluster/cache_feed.h"

namespace servecast::cluster {
namespace {

using engine::Pass;
using timing::Ramp;

/// The most passes of `ramp`, up to `most`, that together take less than `span`.
std::int64_t passes_within(const Ramp& ramp, FineDuration span, std::int64_t most) {
  if (span <= ramp.first) return 0;
  // The root of a quadratic, in a form that a zero step does not break; then made exact.
  const double linear = to_ms(ramp.first) - to_ms(ramp.step) / 2;
  const double root = std::sqrt(linear * linear + 2 * to_ms(ramp.step) * to_ms(span));
  auto passes = static_cast<std::int64_t>(
      std::min(2 * to_ms(span) / (linear + root), static_cast<double>(most)));
  while (passes < most && ramp.sum(passes + 1) < span) ++passes;
  while (ramp.sum(passes) >= span) --passes;
  return passes;
}

}  // namespace

std::int64_t Stretch::passes_before(Time horizon) const {
  return passes == 0 ? 0 : passes_within(ramp, FineTime(horizon) - start, passes);
}

std::uint16_t Worker::least_loaded_rank(std::uint16_t start) const {
  std::size_t least = start;
  for (std::size_t i = 1; i < ranks_.size(); ++i) {
    const std::size_t next = (start + i) % ranks_.size();
    if (schedulers_[next]->request_count() < schedulers_[least]->request_count()) least = next;
  }
  return static_cast<std::uint16_t>(least);
}

void Worker::submit(std::size_t dp_rank, const workload::Request& request) {
  if (!towers_.empty()) towers_[dp_rank].expect(request);
  schedulers_[dp_rank]->submit(request);
}

void Worker::forward_token(std::size_t dp_rank, workload::RequestId id, Time now) {
  observer_.on_forwarded_token(
      id, now, detokenizers_.empty() ? now : detokenizers_[dp_rank].deliver(now, 1));
}

Time Worker::next_event() const {
  if (in_flight_ == 0) return kNever;
  if (stretch_.passes == 0) return coarse(flights_[oldest_].end);
  return coarse(stretch_.start + stretch_.ramp.sum(stretch_.passes + 1));
}

void Worker::plan(Time now) {
  while (in_flight_ < flights_.size() && has_work() && plan_one(now)) ++in_flight_;
  if (in_flight_ == flights_.size()) begin_stretch();
  if (in_flight_ == 0 && feed_) publish_at(now);  // no pass will
}

std::span<const Pass> Worker::complete() {
  if (stretch_.passes > 0) settle(stretch_.passes);
  Flight& ended = flight(0);
  if (++oldest_ == flights_.size()) oldest_ = 0;
  --in_flight_;
  for (std::size_t i = 0; i < ranks_.size(); ++i) {
    Pass& pass = ended.passes[i];
    schedulers_[i]->complete(pass);
    observer_.on_pass_end(
        ranks_[i], pass, ended.end,
        detokenizers_.empty() ? ended.end : detokenizers_[i].deliver(pass, ended.end));
    if (towers_.empty()) continue;
    for (const Pass::Ending& ending : pass.ended) towers_[i].forget(ending.outcome.id);
  }
  if (feed_) publish_at(coarse(ended.end));
  if (in_flight_ == 0 && !has_work()) group_.passes_since_idle = 0;
  return ended.passes;
}

bool Worker::cut(Time horizon) {
  if (stretch_.passes == 0) return false;
  settle(stretch_.passes_before(horizon));
  return true;
}

Stretch Worker::catch_up(Time at) {
  const std::int64_t passes = stretch_.passes_before(at + Duration(1));
  skip_to(passes);
  return {stretch_.start, stretch_.ramp, passes};
}

Time Worker::publish(const Instant& instant) {
  skip_to(stretch_.passes_before(instant.now + Duration(instant.started ? 1 : 0)));
  if (caught_up_ == stretch_.passes) return kNever;
  const Time next = coarse(stretch_.start + stretch_.ramp.sum(caught_up_ + 1));
  if (next == instant.now) publish_at(next);  // it has ended, and the next is not yet planned
  return next;
}

void Worker::publish_at(Time at) {
  for (const Rank& rank : ranks_) feed_->publish(rank.index, at);
}

// What the plan after a pass evicts is published only as the next pass ends.
void Worker::skip_to(std::int64_t passes) {
  const auto skip = [&](std::int64_t count) {
    if (count <= 0) return;
    for (const auto& scheduler : schedulers_) scheduler->skip(count);
    caught_up_ += count;
  };
  while (feed_ != nullptr && caught_up_ < passes) {
    if (!feed_->takes_time()) skip(passes - caught_up_ - 1);
    publish_at(coarse(stretch_.start + stretch_.ramp.sum(caught_up_ + 1)));
    skip(1);
  }
  skip(passes - caught_up_);
}

bool Worker::has_work() const {
  return std::ranges::any_of(schedulers_, [](const auto& rank) { return rank->has_work(); });
}

bool Worker::plan_one(Time now) {
  if (ranks_confer_) {
    group_.decoding_ranks = group_.ranks_with_prompts = 0;
    for (const auto& scheduler : schedulers_) scheduler->report_to(group_);
  }
  Flight& next = flight(in_flight_);
  bool steps = false;
  bool prefills = false;
  next.quiet = true;
  for (std::size_t i = 0; i < ranks_.size(); ++i) {
    Pass& pass = next.passes[i];
    schedulers_[i]->plan(pass, group_);
    steps |= pass.steady > 0;
    if (pass.quiet()) continue;
    next.quiet = false;
    prefills |= pass.prefills;
    if (!pass.admitted.empty() || !pass.preempted.empty()) observer_.on_plan(ranks_[i], pass, now);
  }
  if (next.quiet && !steps) return false;
  ++group_.pass;
  ++group_.passes_since_idle;
  group_.passes_since_prefill = prefills ? 0 : group_.passes_since_prefill + 1;
  next.end = launch(next, now);
  return true;
}

FineDuration Worker::duration(Flight& flight) {
  if (flight.passes.size() == 1 && towers_.empty()) {
    timing::PassLoad& load = flight.passes.front().load;
    load.group_tokens = load.tokens();
    return load.group_tokens > 0 ? slowed(timer_->pass_time(load)) : FineDuration{};
  }
  std::int64_t group_tokens = 0;
  for (const Pass& pass : flight.passes) group_tokens += pass.load.tokens();
  FineDuration slowest{};
  for (Pass& pass : flight.passes) {
    pass.load.group_tokens = group_tokens;
    if (pass.load.tokens() > 0) slowest = std::max(slowest, timer_->pass_time(pass.load));
  }
  // Ranks meet in every layer, so all wait for the last to have encoded its images.
  Duration encoding{};
  for (std::size_t i = 0; i < towers_.size(); ++i)
    encoding = std::max(encoding, towers_[i].encode(flight.passes[i]));
  return slowed(slowest + encoding);
}

// Each stage serves one pass at a time, for an equal share of the whole.
FineTime Worker::launch(Flight& flight, Time now) {
  FineDuration share = duration(flight);
  if (stage_free_.size() > 1) share /= std::ssize(stage_free_);
  Time not_until{};
  now = std::max(now, coarse(stage_free_.front()));
  for (Pass& pass : flight.passes) {
    pass.started = now = std::max(now, pass.not_before);
    not_until = std::max(not_until, pass.not_until);
  }
  FineTime time = now;
  for (FineTime& free : stage_free_) time = free = std::max(time, free) + share;
  if (not_until != Time{}) time = stage_free_.back() = std::max<FineTime>(time, not_until);
  return within_run(time);
}

void Worker::begin_stretch() {
  if (!std::ranges::all_of(flights_, &Flight::quiet)) return;
  std::int64_t passes = timing::kEndlessRamp;
  for (const auto& scheduler : schedulers_)
    passes = scheduler->reservations_stalled() ? std::min(passes, scheduler->quiet_passes()) : 0;
  if (passes == 0) return;
  if (flight(0).passes.front().number < retimed_at_) return;
  Ramp ramp = slowest_ramp(flight(0));
  if (slowdown_ != kFullSpeed) {
    // Rounded pass by pass, the times would not rise evenly to the last bit.
    if (ramp.step.count() * slowdown_ % kFullSpeed != 0) return;
    ramp = {slowed(ramp.first), slowed(ramp.step), ramp.passes};
  }
  passes = std::min(passes, ramp.passes - std::ssize(flights_));
  const FineTime start = flight(0).end - ramp.first;
  if (passes > 0 && ramp.first >= Duration(1) && start + ramp.sum(passes + 2) <= kEndOfTime)
    stretch_ = {start, ramp, passes};
}

Ramp Worker::slowest_ramp(const Flight& flight) {
  if (ranks_.size() == 1) return timer_->decode_ramp(flight.passes.front().load);
  ramps_.clear();
  for (const Pass& pass : flight.passes)
    if (pass.steady > 0) ramps_.push_back(timer_->decode_ramp(pass.load));
  Ramp slowest = std::ranges::max(
      ramps_, {}, [](const Ramp& ramp) { return std::pair(ramp.first, ramp.step); });
  for (const Ramp& other : ramps_) {
    slowest.passes = std::min(slowest.passes, other.passes);
    if (other.step <= slowest.step) continue;
    const auto lead = (slowest.first - other.first) / (other.step - slowest.step);
    if (lead < slowest.passes) slowest.passes = static_cast<std::int64_t>(lead) + 1;
  }
  return slowest;
}

// As if that many passes had ended and as many more been planned: those in flight become later
// ones.
void Worker::settle(std::int64_t passes) {
  stretch_.passes = passes;
  if (passes == 0) return;
  skip_to(passes);
  for (std::size_t i = 0; i < ranks_.size(); ++i) {
    if (const std::int64_t steady = flight(0).passes[i].steady; steady > 0)
      report_stretch(i, steady);
  }
  FineTime end = stretch_.start + stretch_.ramp.sum(passes);
  FineDuration length = stretch_.ramp.first + stretch_.ramp.step * passes;
  for (std::size_t age = 0; age < in_flight_; ++age, length += stretch_.ramp.step) {
    Flight& moved = flight(age);
    const Time start = coarse(end);
    stage_free_.back() = moved.end = end += length;
    for (Pass& pass : moved.passes) {
      pass.number += passes;
      pass.started = start;
      pass.load.decode_context += passes * pass.steady;
    }
  }
  group_.pass += passes;
  group_.passes_since_idle += passes;
  group_.passes_since_prefill += passes;
  stretch_.passes = caught_up_ = 0;
}

void Worker::report_stretch(std::size_t dp_rank, std::int64_t outputs) {
  if (detokenizers_.empty()) {
    observer_.on_stretch(ranks_[dp_rank], stretch_);
    return;
  }
  for (const Stretch& received : detokenizers_[dp_rank].deliver(stretch_, outputs))
    if (received.passes > 0) observer_.on_stretch(ranks_[dp_rank], received);
}

}  // namespace servecast::cluster
