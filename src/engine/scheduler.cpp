#include "engine/scheduler.h"

#include <algorithm>

#include "base/error.h"
#include "kv/tiers/port.h"

namespace servecast::engine {

using workload::Reason;
using workload::Request;
using workload::Status;

Scheduler::Scheduler(const Settings& settings, const Surroundings& around)
    : settings_(settings),
      tree_(around.tree),
      tiers_(around.tiers),
      steady_(settings.block_size),
      forms_steady_batch_(around.machinery.fast_forward && settings.speculation.drafts() == 0 &&
                          settings.pipeline_stages == 1),
      wait_listener_(around.waits) {}

kv::CacheSettings Scheduler::cache_settings(const Surroundings& around) const {
  return {.block_size = settings_.block_size,
          .blocks = settings_.blocks,
          .trims_leaves = settings_.rules.sglang_trims_leaves,
          .eviction = settings_.eviction,
          .rank = around.rank,
          .now = &around.now,
          .listener = tiers_ ? tiers_ : around.listener};
}

Reason Scheduler::refusal(const Request& request) const {
  if (request.prompt_tokens >= settings_.context_length) return Reason::kOverContext;
  const std::int64_t blocks =
      blocks_for(request.prompt_tokens) + state_alone(request.prompt_tokens, 0);
  return blocks > settings_.blocks ? Reason::kOverKvCapacity : Reason::kNone;
}

void Scheduler::submit(const Request& request) {
  Sequence& sequence = make_sequence(request);
  if (!tiers_ || !prefetch(sequence)) enqueue(sequence, false);
}

bool Scheduler::drained() const {
  if (sequences_.in_use() > 0) return false;
  ensure(cache().available() == settings_.blocks, "blocks are conserved");
  return true;
}

Gauges Scheduler::gauges() const {
  return {.running = running_count(),
          .waiting = std::ssize(waiting_) + std::ssize(parked_) + std::ssize(arrived_) +
                     std::ssize(expected_) + reserved_count_,
          .held_blocks = settings_.blocks - cache().available(),
          .idle_blocks = cache().idle(),
          .total_blocks = settings_.blocks,
          .lookups = lookups_};
}

void Scheduler::plan(Pass& pass, const Group& group) {
  pass.reset(group.pass);
  if (states_) states_->begin_pass();
  while (!steady_.empty() && steady_.steps_to_next_leaver() == 0) leave_steady(pass);
  if (tiers_) notice_transfers(pass);
  if (!canceled_.empty()) end_canceled(pass);
  schedule(pass, group);
  if (tiers_) pass.not_before = tiers_->end_plan();
  if (!wait_listener_) return;
  wait_listener_->on_planned(pass.number);
  tell_lack();
}

void Scheduler::tell_lack() {
  if (waiting_.empty() && parked_.empty()) lack_ = Lack::kNothing;
  Lack lack = expected_.empty() ? lack_ : lack_to_reserve_;
  if (running_count() >= settings_.max_sequences) lack = Lack::kSlots;
  const bool backed_up = lack != Lack::kNothing && held_count_ + reserved_count_ > running_count();
  wait_listener_->on_lack(backed_up ? Lack::kHeldByHandoffs : lack);
}

void Scheduler::end_canceled(Pass& pass) {
  dissolve_steady(pass);
  std::ranges::sort(canceled_);
  const auto ends = [&](Sequence* sequence) {
    if (sequence->ending || !std::ranges::binary_search(canceled_, sequence->id)) return false;
    on_cancel(*sequence);
    sequence->last_pass = -1;  // so that no pass runs it once more
    end(*sequence, Status::kCanceled, Reason::kNone, pass);
    return true;
  };
  std::ranges::for_each(running_, ends);
  std::erase_if(arrived_, ends);
  std::erase_if(parked_, ends);
  std::erase_if(waiting_, ends);
  canceled_.clear();
}

void Scheduler::complete(Pass& pass) {
  completed_pass_ = pass.number;
  if (tiers_) tiers_->end_pass(pass.number);
  on_complete(pass);
  if (!pass.ended.empty()) release_ended(pass);
  if (states_) states_->end_pass();
}

void Scheduler::release_ended(const Pass& pass) {
  for (const auto& [sequence, outcome] : pass.ended) {
    sequence->running = false;
    if (settings_.role == Role::kPrefill && outcome.status == Status::kCompleted) {
      ++held_count_;
      hold(*sequence);
    } else {
      discard(*sequence);
    }
  }
  std::erase_if(running_, [](const Sequence* sequence) { return !sequence->running; });
}

std::int64_t Scheduler::quiet_passes() const {
  if (!has_work()) return timing::kEndlessRamp;
  if (!running_.empty() || steady_.empty() || cache().changes_with_time()) return 0;
  if ((!waiting_.empty() || !arrived_.empty()) && may_admit_later()) return 0;
  const std::int64_t blocks = tiers_ ? blocks_without_tier_events() : cache().available();
  return blocks < 0 ? 0 : steady_.steps_within(blocks, steady_.steps_to_next_leaver());
}

void Scheduler::skip(std::int64_t passes) {
  if (steady_.empty()) return;
  allocate_for_steady(steady_.new_blocks(passes));
  steady_.advance(passes);
}

void Scheduler::release(Sequence& held) {
  --held_count_;
  discard(held);
}

void Scheduler::expect(const Request& request) {
  if (expected_.empty()) reservation_failed_ = false;
  expected_.push_back(&make_sequence(request));
}

std::optional<Reservation> Scheduler::reserve_next() {
  if (expected_.empty()) return std::nullopt;
  Sequence& sequence = *expected_.front();
  lack_to_reserve_ = Lack::kNothing;
  const std::optional<std::int32_t> missing_blocks = reserve(sequence);
  if (wait_listener_) tell_lack();
  reservation_failed_ = !missing_blocks;
  if (!missing_blocks) return std::nullopt;
  if (tiers_) tiers_->write_back();
  expected_.pop_front();
  ++reserved_count_;
  sequence.order = next_order_++;
  return Reservation{&sequence, *missing_blocks * settings_.block_size};
}

void Scheduler::activate(Sequence& reserved, Tokens generated) {
  --reserved_count_;
  reserved.generated = generated;
  reserved.computed = reserved.prompt;
  reserved.decoding = true;
  receive(reserved);
  arrived_.insert(std::ranges::upper_bound(arrived_, reserved.order, {}, &Sequence::order),
                  &reserved);
}

void Scheduler::forget(workload::RequestId id) {
  const auto expected = std::ranges::find(expected_, id, &Sequence::id);
  if (expected == expected_.begin()) reservation_failed_ = false;
  discard(**expected);
  expected_.erase(expected);
}

void Scheduler::abandon(Sequence& reserved) {
  --reserved_count_;
  discard(reserved);
}

Tokens Scheduler::output_limit(const Request& request) const {
  return std::clamp(settings_.context_length - request.prompt_tokens, 0, request.output_tokens);
}

Sequence* Scheduler::take_arrived() {
  if (arrived_.empty() || running_count() >= settings_.max_sequences) return nullptr;
  // With nothing running, only arrived requests can free what the pre-empted one lacks.
  const bool overtakes = settings_.backend == Backend::kSglang && settings_.rules.plain_handoff;
  if (!waiting_.empty() && may_readmit() && running_count() > 0 && !overtakes) return nullptr;
  Sequence* sequence = arrived_.front();
  arrived_.pop_front();
  return sequence;
}

void Scheduler::admit(Sequence& sequence, Tokens reused, Pass& pass) {
  lack_ = Lack::kNothing;
  sequence.running = true;
  sequence.order = next_order_++;
  running_.push_back(&sequence);
  pass.admitted.push_back({sequence.id, reused});
}

void Scheduler::preempt(Sequence& sequence, Pass& pass) {
  running_.erase(std::ranges::find(running_, &sequence));
  release_kv(sequence);
  sequence.running = sequence.decoding = false;
  sequence.was_preempted = true;
  sequence.computed = 0;
  pass.preempted.push_back(sequence.id);
  lack_ = Lack::kKv;
}

void Scheduler::reject(Sequence& sequence, Reason reason, Pass& pass) const {
  end(sequence, Status::kRejected, reason, pass);
}

void Scheduler::emit(Sequence& sequence, Tokens count, Pass& pass) const {
  if (sequence.decoding && count > 0) ++pass.decoded;
  sequence.generated += count;
  sequence.decoding = true;
  sequence.last_pass = pass.number;
  // The token that ends a prefill leg reaches the client from the decode rank, if at all.
  if (count > 0 && settings_.role != Role::kPrefill) pass.emitted.push_back({sequence.id, count});
  if (sequence.remaining() == 0) end(sequence, Status::kCompleted, Reason::kNone, pass);
}

Tokens Scheduler::accepted_drafts(Sequence& sequence, Tokens drafts, Pass& pass) const {
  const std::vector<double>& rates = settings_.speculation.acceptance_rates;
  Tokens accepted = 0;
  while (accepted < drafts && sequence.acceptance.uniform() < rates[accepted]) ++accepted;
  pass.accepted_drafts += accepted;
  return accepted;
}

void Scheduler::enqueue(Sequence& sequence, bool at_front) {
  if (settings_.queue_policy == QueuePolicy::kPriority) {
    const auto ahead = [](const Sequence* a, const Sequence* b) {
      return a->priority != b->priority ? a->priority > b->priority : a->id < b->id;
    };
    waiting_.insert(std::ranges::upper_bound(waiting_, &sequence, ahead), &sequence);
  } else if (settings_.queue_policy == QueuePolicy::kLongestOutput) {
    waiting_.insert(
        std::ranges::upper_bound(waiting_, sequence.limit, std::greater{}, &Sequence::limit),
        &sequence);
  } else if (at_front) {
    waiting_.push_front(&sequence);
  } else {
    waiting_.push_back(&sequence);
  }
}

void Scheduler::step_steady(Pass& pass) {
  if (steady_.empty()) return;
  pass.steady = steady_.size();
  pass.load.decode_requests += steady_.size();
  pass.load.decode_context += steady_.context();
  if (steady_.new_blocks() > 0) allocate_for_steady(steady_.new_blocks());
  steady_.advance(1);
}

void Scheduler::dissolve_steady(Pass& pass) {
  if (steady_.empty()) return;
  while (!steady_.empty()) {
    running_.push_back(&steady_.remove_next());
    pass.left.push_back(running_.back()->id);
  }
  std::ranges::sort(running_, {}, &Sequence::order);
}

void Scheduler::form_steady(Pass& pass) {
  if (!forms_steady_batch_ || pass.emitted.empty()) return;
  std::erase_if(running_, [&](Sequence* sequence) {
    // It leaves again for its last token, so that only one code path ends requests.
    Tokens steps = sequence->remaining() - 1;
    if (sequence->last_pass != pass.number || steps < 1 || sequence->ending ||
        sequence->output_is_shared || sequence->uninserted > 0 || sequence->offload.owes_store)
      return false;
    if (states_) steps = std::min(steps, states_->steady_steps(*sequence));
    if (steps == 0) return false;
    steady_.add(*sequence, steps);
    pass.joined.push_back(sequence->id);
    return true;
  });
}

Sequence& Scheduler::make_sequence(const Request& request) {
  if (request.is_retry) std::erase(canceled_, request.id);  // that was for its last attempt
  Sequence& sequence = sequences_.take();
  const bool is_new = sequences_.in_use() > sequences_made_;
  if (is_new) ++sequences_made_;
  const Tokens limit = output_limit(request);
  sequence = {
      .id = request.id,
      .session = request.session,
      .tokens = request.tokens,
      .prompt = request.prompt_tokens,
      .limit = settings_.role == Role::kPrefill ? std::min(limit, 1) : limit,
      .priority = request.priority,
      .lease = is_new ? new_lease() : sequence.lease,
      .output_is_shared = request.output_is_shared,
  };
  if (settings_.speculation.drafts() > 0)
    sequence.acceptance = RandomStream(settings_.speculation.seed, "acceptance", request.id);
  cache().assign(sequence.lease, {request.id, request.priority, request.cache_pin});
  tree_.retain(sequence.tokens.edge);
  return sequence;
}

void Scheduler::end(Sequence& sequence, Status status, Reason reason, Pass& pass) const {
  sequence.ending = true;
  const Tokens generated = settings_.role == Role::kPrefill ? 0 : sequence.generated;
  pass.ended.push_back({&sequence, {sequence.id, sequence.session, {}, status, reason, generated}});
}

void Scheduler::leave_steady(Pass& pass) {
  Sequence& sequence = steady_.remove_next();
  running_.insert(std::ranges::upper_bound(running_, sequence.order, {}, &Sequence::order),
                  &sequence);
  pass.left.push_back(sequence.id);
}

void Scheduler::discard(Sequence& sequence) {
  if (sequence.has_lease) release_kv(sequence);
  if (tiers_) tiers_->settle_pull(sequence.id, 0);
  tree_.release(sequence.tokens.edge);
  sequences_.give_back(sequence);
}

}  // namespace servecast::engine
