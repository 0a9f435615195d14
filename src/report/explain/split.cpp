#include "report/explain/split.h"

#include <algorithm>
#include <span>

namespace servecast::report {
namespace {

/// Goes through a request's life from its arrival to one of its tokens, and charges every moment
/// once. Milestones that it has passed, or that never happened, cost nothing.
class Walk {
 public:
  Walk(const TimeLog& log, const RunRecord& record, workload::RequestId id)
      : log_(log),
        offset_(record.start().time_since_epoch()),
        request_(record.requests[id]),
        handoff_(record.handoffs.empty() ? nullptr : &record.handoffs[id]),
        stages_(record.stages.empty() ? StageRecord{} : record.stages[id]),
        logged_(log.requests[record.first_id() + id]),
        detours_(std::ranges::equal_range(log.detours, record.first_id() + id, {},
                                          &TimeLog::Detour::request)),
        delay_(log.front_end.delay(request_.prompt_tokens)),
        now_(at(request_.arrival)),
        own_prefill_(logged_.own_prefill) {}

  Split to_first_token() { return to(first_token_made(), request_.first_token); }
  Split to_last_token() { return to(logged_.last_token_made, request_.last_token); }

 private:
  /// What a stretch of its life is spent on, unless it is on a detour.
  using Activity = void (Walk::*)(Time end);

  /// A time of the record on the cluster's clock.
  Time at(Time time) const { return time == kNever ? Time{} : time + offset_; }
  Time first_token_made() const {
    const bool is_known = stages_.first_token_made != kNever;
    return at(is_known ? stages_.first_token_made : request_.first_token - delay_);
  }

  const TimeLog::Pool& serving_pool() const { return handoff_ ? log_.decode : log_.first; }

  Split to(Time made, Time seen) {
    const Time sent = at(seen - delay_);
    last_ = std::min(made, sent);
    spend(Cause::kHost, at(stages_.encoder_ready));
    if (logged_.lost_before_token) {
      spend(Cause::kFault, first_token_made());
      enter(serving_pool(), handoff_ ? logged_.decode : logged_.first);
    } else if (handoff_) {
      hand_off(*handoff_);
    } else {
      prefill(first_token_made());
    }
    go(&Walk::decode, last_);
    at_decode_ = false;
    charge(Cause::kHost, sent - now_);
    charge(Cause::kFrontEnd, delay_);
    return split_;
  }

  void prefill(Time done) {
    enter(log_.first, logged_.first);
    spend(Cause::kHost, std::max(at(stages_.tokenized), at(stages_.frontend_ready)));
    const auto next_admission = std::ranges::lower_bound(rank_->admissions, now_);
    ensure(next_admission != rank_->admissions.end(), "a completed request was admitted");
    go(&Walk::wait_behind_prompt, *next_admission);
    go(&Walk::wait_for_room, at(request_.first_admission));
    go(&Walk::compute_prompt, done);
  }

  void reserve(const HandoffRecord& handoff) {
    enter(log_.decode, logged_.decode);
    go(&Walk::wait_for_room, at(handoff.destination_reserved));
  }

  void hand_off(const HandoffRecord& handoff) {
    Duration waited_for_peer{};
    if (log_.reserves_first) {
      reserve(handoff);
      waited_for_peer = time_in([&] { prefill(at(handoff.source_held)); });
    } else {
      prefill(at(handoff.source_held));
      waited_for_peer = time_in([&] { reserve(handoff); });
    }
    at_decode_ = false;
    spend(Cause::kTransfer, at(handoff.destination_activated));
    // The hand-offs that took its room were held up by whatever then held up its own.
    if (split_.causes[Cause::kTransfer] > waited_for_peer) {
      charge(Cause::kTransfer, backed_up_);
    } else {
      at_decode_ = !log_.reserves_first;
      charge(log_.reserves_first ? Cause::kQueue : Cause::kKvWait, backed_up_);
    }
    enter(log_.decode, logged_.decode);
    go(&Walk::wait_for_turn, at(handoff.decode_admission));
  }

  template <typename Steps>
  Duration time_in(const Steps& steps) {
    const Duration before = split_.causes.total();
    steps();
    return split_.causes.total() - before;
  }

  void enter(const TimeLog::Pool& pool, TimeLog::Placement placement) {
    at_decode_ = &pool == &log_.decode;
    const Time unplaced = now_;
    spend(Cause::kRouter, placement.at);
    const Duration outage = pool.outages.within(unplaced, now_);
    charge(Cause::kRouter, -outage);
    charge(Cause::kFault, outage);
    rank_ = &pool.ranks[placement.rank];
    worker_ = &pool.workers[placement.rank / (pool.ranks.size() / pool.workers.size())];
  }

  void go(Activity activity, Time end) {
    end = std::min(end, last_);
    const auto act_until = [&](Time time) {
      if (time <= now_) return;
      (this->*activity)(time);
      now_ = time;
    };
    for (; !detours_.empty() && detours_.front().begin < end; detours_ = detours_.subspan(1)) {
      const TimeLog::Detour& detour = detours_.front();
      act_until(detour.begin);
      spend(detour.cause, std::min(detour.end, end));
      if (detour.end > end) break;
      if (detour.cause == Cause::kFault) enter(serving_pool(), {now_, detour.rank});
    }
    act_until(end);
  }

  void wait_for_room(Time end) {
    const Duration no_kv = rank_->no_kv.within(now_, end);
    const Duration backed_up = rank_->backed_up.within(now_, end);
    backed_up_ += backed_up;
    split_.slotless += rank_->no_slots.within(now_, end);
    charge(Cause::kKvWait, no_kv);
    charge(Cause::kQueue, end - now_ - no_kv - backed_up);
  }

  // Until the rank next admits anyone, no queue holds it up but the prompt that is under way.
  void wait_behind_prompt(Time end) {
    const auto unexplained = [&] { return split_.causes[Cause::kQueue] - split_.slotless; };
    const Duration before = unexplained();
    wait_for_room(end);
    const Duration prompts = std::min(worker_->prefill.within(now_, end), unexplained() - before);
    charge(Cause::kQueue, -prompts);
    charge(Cause::kOthersPrefill, prompts);
  }

  void wait_for_turn(Time end) {
    split_.slotless += rank_->no_slots.within(now_, end);
    charge(Cause::kQueue, end - now_);
  }

  // Passes that only decode are ones that it was admitted behind, or is left out of.
  void compute_prompt(Time end) {
    const Duration stalls = worker_->stalls.within(now_, end);
    const Duration prompts = worker_->prefill.within(now_, end);
    const Duration own = std::min(own_prefill_, prompts);
    own_prefill_ -= own;
    charge(Cause::kTierLoad, stalls);
    charge(Cause::kOwnPrefill, own);
    charge(Cause::kOthersPrefill, prompts - own);
    charge(Cause::kQueue, end - now_ - stalls - prompts);
  }

  void decode(Time end) {
    const Duration stalls = worker_->stalls.within(now_, end);
    const Duration prompts = worker_->excess.within(now_, end);
    charge(Cause::kTierLoad, stalls);
    charge(Cause::kOthersPrefill, prompts);
    charge(Cause::kOwnDecode, end - now_ - stalls - prompts);
  }

  void spend(Cause cause, Time end) {
    end = std::min(end, last_);
    if (end <= now_) return;
    charge(cause, end - now_);
    now_ = end;
  }

  void charge(Cause cause, Duration duration) {
    split_.causes[cause] += duration;
    if (at_decode_) split_.at_decode[cause] += duration;
  }

  const TimeLog& log_;
  Duration offset_;
  const RequestRecord& request_;
  const HandoffRecord* handoff_;
  StageRecord stages_;
  const TimeLog::Request& logged_;
  std::span<const TimeLog::Detour> detours_;  // those not yet behind it
  Duration delay_;

  Time now_;
  Time last_{};           // when the token was made
  Duration own_prefill_;  // not yet charged
  Duration backed_up_{};  // likewise
  const TimeLog::Rank* rank_ = nullptr;
  const TimeLog::Worker* worker_ = nullptr;
  bool at_decode_ = false;
  Split split_;
};

}  // namespace

Split split_ttft(const TimeLog& log, const RunRecord& record, workload::RequestId id) {
  return Walk(log, record, id).to_first_token();
}

Split split_e2e(const TimeLog& log, const RunRecord& record, workload::RequestId id) {
  return Walk(log, record, id).to_last_token();
}

}  // namespace servecast::report
