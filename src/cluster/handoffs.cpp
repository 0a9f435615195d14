#include "cluster/handoffs.h"

#include <algorithm>
#include <utility>

namespace servecast::cluster {

using engine::Pass;
using workload::Reason;
using workload::Status;

Handoffs::Handoffs(Pool& prefill, Pool& decode, const TransferSettings& transfer,
                   const Instant& instant, Ledger& ledger, Observer& observer, End end)
    : prefill_(prefill),
      decode_(decode),
      transfer_(transfer),
      instant_(instant),
      ledger_(ledger),
      observer_(observer),
      end_(std::move(end)),
      plain_(decode.engine().rules.plain_handoff),
      reserves_first_(decode.engine().backend == Backend::kSglang),
      links_(!plain_) {}

void Handoffs::submit(const workload::Request& request) {
  handoffs_.emplace(request.id, Handoff{request});
  ledger_.hold(request.id);
  steps_.push_back({reserves_first_ ? Action::kReserve : Action::kPrefill, request.id});
}

// At any other point, its next step finds that it was canceled.
void Handoffs::cancel(workload::RequestId id) {
  const auto entry = handoffs_.find(id);
  if (entry == handoffs_.end()) return;
  const Handoff& handoff = entry->second;
  if (handoff.is_prefilling) prefill_.cancel(handoff.source, id);
  if (handoff.is_expected) steps_.push_back({Action::kForget, id});
  if (prefill_.withdraw(id)) steps_.push_back({Action::kPrefill, id});
  if (decode_.withdraw(id)) steps_.push_back({Action::kReserve, id});
}

void Handoffs::on_prefill_pass(std::uint32_t worker, std::span<const Pass> passes) {
  resume(prefill_postponed_, worker);
  for (const Pass& pass : passes) {
    // SGLang sends each chunk as it is computed.
    for (std::size_t i = 0; reserves_first_ && !plain_ && i < pass.prefilled.size(); ++i) {
      Handoff& handoff = handoffs_.at(pass.prefilled[i]);
      const Tokens computed = pass.load.chunks[i].end;
      if (computed < handoff.request.prompt_tokens && !handoff.is_over) send(handoff, computed);
    }
    for (const auto& [sequence, outcome] : pass.ended) {
      Handoff& handoff = handoffs_.at(outcome.id);
      handoff.is_prefilling = false;
      if (outcome.status == Status::kCompleted) {
        on_held(handoff, *sequence);
      } else {
        give_up(handoff, outcome.status, outcome.reason);
      }
    }
  }
}

void Handoffs::on_decode_pass(std::uint32_t worker) {
  resume(decode_postponed_, worker);
  for (int dp_rank = 0; dp_rank < decode_.engine().attention_dp; ++dp_rank)
    reserve({worker, static_cast<std::uint16_t>(dp_rank)});
}

void Handoffs::start_decode_passes() {
  const std::vector<std::uint32_t> due = decode_.due_workers();
  decode_.start_passes();
  for (const std::uint32_t worker : due) {
    if (!decode_.worker(worker).is_up() || decode_.worker(worker).has_passes()) continue;
    for (int dp_rank = 0; dp_rank < decode_.engine().attention_dp; ++dp_rank) {
      const routing::Target rank{worker, static_cast<std::uint16_t>(dp_rank)};
      if (decode_.scheduler(rank).reservations_stalled() && decode_.wake(worker)) reserve(rank);
    }
  }
}

void Handoffs::advance() {
  if (links_.next_end() == instant_.now) {
    for (const workload::RequestId id : links_.finish()) {
      observer_.on_sent(id, instant_.now);
      on_transferred(id);
    }
  }
  do {
    for (; !steps_.empty(); steps_.pop_front()) take(steps_.front());
    if (!prefill_.has_queue() && !decode_.has_queue()) return;
    release_queued();
  } while (!steps_.empty() || prefill_.has_placements());
}

Time Handoffs::next_event_with_queues() const {
  if (prefill_.has_placements() || decode_.has_placements()) return instant_.now;
  return std::min({links_.next_end(), prefill_.next_router_timer(), decode_.next_router_timer()});
}

void Handoffs::release_queued() {
  while (const std::optional<Placement> placement = prefill_.next_placement())
    enter_prefill(handoffs_.at(placement->id), *placement);
  while (const std::optional<Placement> placement = decode_.next_placement())
    enter_decode(handoffs_.at(placement->id), *placement);
}

void Handoffs::take(Step step) {
  if (step.action == Action::kForget && !handoffs_.contains(step.id)) return;
  Handoff& handoff = handoffs_.at(step.id);
  const bool goes_on = step.action <= Action::kActivate;
  if (goes_on && ledger_[step.id].canceled) {
    give_up(handoff, Status::kCanceled, Reason::kNone);
    return;
  }
  switch (step.action) {
    case Action::kForget:
      stop_expecting(handoff);
      break;
    case Action::kPrefill:
      enter_prefill(handoff, prefill_.place(handoff.request));
      break;
    case Action::kReserve:
      place_on_decode(handoff);
      break;
    case Action::kRelease:
      if (!handoff.held) {  // its worker was lost once the KV had arrived
        close(handoff);
        break;
      }
      if (!prefill_.wake(handoff.source.worker)) {
        postpone(step, prefill_postponed_, handoff.source.worker);
        break;
      }
      prefill_.scheduler(handoff.source).release(*std::exchange(handoff.held, nullptr));
      observer_.on_handoff(step.id, Milestone::kReleased, instant_.now);
      close(handoff);
      break;
    case Action::kActivate:
    case Action::kAbandon:
      const routing::Target rank = handoff.destination;
      if (!decode_.wake(rank.worker)) {
        postpone(step, decode_postponed_, rank.worker);
        break;
      }
      if (step.action == Action::kActivate) {
        activate(handoff);
      } else {
        decode_.scheduler(rank).abandon(*std::exchange(handoff.reservation.sequence, nullptr));
        close(handoff);
      }
      reserve(rank);
  }
}

bool Handoffs::is_placed(Handoff& handoff, const Placement& placement) {
  if (placement.verdict == Placement::Verdict::kShed)
    give_up(handoff, Status::kRejected, placement.reason);
  return placement.verdict == Placement::Verdict::kPlaced;
}

void Handoffs::enter_prefill(Handoff& handoff, const Placement& placement) {
  if (!is_placed(handoff, placement)) return;
  handoff.source = placement.target;
  engine::Scheduler& scheduler = prefill_.scheduler(handoff.source);
  const bool queues = prefill_.engine().rules.rejects_in_queue;
  if (const Reason reason = scheduler.refusal(handoff.request);
      reason != Reason::kNone && !queues) {
    give_up(handoff, Status::kRejected, reason);
    return;
  }
  handoff.is_prefilling = true;
  prefill_.submit(handoff.source, handoff.request);
}

void Handoffs::place_on_decode(Handoff& handoff) {
  if (reserves_first_ && handoff.request.prompt_tokens >= decode_.engine().context_length) {
    give_up(handoff, plain_ ? Status::kFailed : Status::kRejected, Reason::kOverContext);
    return;
  }
  enter_decode(handoff, decode_.place(handoff.request));
}

void Handoffs::enter_decode(Handoff& handoff, const Placement& placement) {
  if (!is_placed(handoff, placement)) return;
  handoff.destination = placement.target;
  engine::Scheduler& scheduler = decode_.scheduler(handoff.destination);
  if (const Reason reason = scheduler.refusal(handoff.request); reason != Reason::kNone) {
    give_up(handoff, plain_ ? Status::kFailed : Status::kRejected, reason);
    return;
  }
  const bool between_passes = decode_.wake(handoff.destination.worker);
  scheduler.expect(handoff.request);
  handoff.is_expected = true;
  if (between_passes) reserve(handoff.destination);
}

void Handoffs::stop_expecting(Handoff& handoff) {
  if (!std::exchange(handoff.is_expected, false)) return;
  const routing::Target rank = handoff.destination;
  const bool between_passes = decode_.wake(rank.worker);
  decode_.scheduler(rank).forget(handoff.request.id);
  give_up(handoff, Status::kCanceled, Reason::kNone);
  if (between_passes) reserve(rank);
}

void Handoffs::on_held(Handoff& handoff, engine::Sequence& sequence) {
  handoff.held = &sequence;
  if (handoff.is_over) {
    unwind(handoff);
    return;
  }
  prefill_.tell_tokens(handoff.request.id, 1);
  prefill_.release({.id = handoff.request.id, .generated = 1});
  observer_.on_handoff(handoff.request.id, Milestone::kHeld, instant_.now);
  if (reserves_first_) {
    send(handoff, handoff.request.prompt_tokens);
  } else {
    steps_.push_back({Action::kReserve, handoff.request.id});
  }
}

void Handoffs::reserve(routing::Target rank) {
  while (const auto reservation = decode_.scheduler(rank).reserve_next()) {
    const workload::RequestId id = reservation->sequence->id;
    Handoff& handoff = handoffs_.at(id);
    handoff.reservation = *reservation;
    handoff.is_expected = false;
    observer_.on_handoff(id, Milestone::kReserved, instant_.now);
    if (handoff.is_over) {
      unwind(handoff);
    } else if (reserves_first_) {
      steps_.push_back({Action::kPrefill, id});
    } else {
      send(handoff, handoff.request.prompt_tokens);
    }
    if (plain_) return;
  }
}

void Handoffs::send(Handoff& handoff, Tokens computed) {
  const Tokens prompt = handoff.request.prompt_tokens;
  const Tokens all = transfer_.full_prompt ? prompt : handoff.reservation.missing_tokens;
  const Tokens tokens = std::max(0, all - (prompt - computed) - handoff.sent);
  handoff.sent += tokens;
  double bytes = tokens * transfer_.bytes_per_token;
  if (computed == prompt)
    bytes += transfer_.bytes_per_request +
             std::min(prompt, transfer_.window) * transfer_.window_bytes_per_token;
  const Duration duration =
      from_ms(transfer_.bytes_per_second > 0 ? bytes / transfer_.bytes_per_second * 1e3 : 0);
  ++handoff.transfers;
  if (duration == Duration{}) {
    on_transferred(handoff.request.id);
    return;
  }
  const auto index = [](Pool& pool, routing::Target target) {
    return pool.worker(target.worker).rank(target.dp_rank).index;
  };
  observer_.on_send(handoff.request.id, bytes, instant_.now);
  links_.start({handoff.request.id, index(prefill_, handoff.source),
                index(decode_, handoff.destination), duration},
               instant_.now);
}

void Handoffs::on_transferred(workload::RequestId id) {
  const auto entry = handoffs_.find(id);
  if (entry == handoffs_.end()) return;  // rejected midway, after some chunks had left
  Handoff& handoff = entry->second;
  if (--handoff.transfers == 0 && handoff.held) steps_.push_back({Action::kActivate, id});
}

void Handoffs::activate(Handoff& handoff) {
  const workload::Request& request = handoff.request;
  engine::Scheduler& scheduler = decode_.scheduler(handoff.destination);
  engine::Sequence& sequence = *std::exchange(handoff.reservation.sequence, nullptr);
  observer_.on_handoff(request.id, Milestone::kActivated, instant_.now);
  handoff.is_over = true;
  steps_.push_back({Action::kRelease, request.id});
  // vLLM drops the prefill rank's token and makes it again; the others pass it on.
  const bool forwards = !plain_ && decode_.engine().backend != Backend::kVllm;
  const Tokens generated = forwards ? std::min(1, sequence.limit) : 0;
  Worker& worker = decode_.worker(handoff.destination.worker);
  if (generated > 0) {
    worker.forward_token(handoff.destination.dp_rank, request.id, instant_.now);
    decode_.tell_tokens(request.id, generated);
  }
  if (forwards && generated == sequence.limit) {
    scheduler.abandon(sequence);
    const Time received = worker.received_at(handoff.destination.dp_rank, instant_.now);
    end_({request.id, request.session, received, Status::kCompleted, Reason::kNone, generated});
  } else {
    ledger_[request.id].serving = handoff.destination;
    scheduler.activate(sequence, generated);
  }
}

void Handoffs::give_up(Handoff& handoff, Status status, Reason reason) {
  const workload::RequestId id = handoff.request.id;
  if (!std::exchange(handoff.is_over, true))
    end_({id, handoff.request.session, instant_.now, status, reason});
  if (handoff.held) steps_.push_back({Action::kRelease, id});
  if (handoff.reservation.sequence) steps_.push_back({Action::kAbandon, id});
  close(handoff);
}

void Handoffs::close(Handoff& handoff) {
  if (handoff.held || handoff.reservation.sequence) return;
  const workload::RequestId id = handoff.request.id;
  handoffs_.erase(id);
  ledger_.let_go(id);
}

void Handoffs::postpone(Step step, Postponed& postponed, std::uint32_t worker) {
  if (worker >= postponed.size()) postponed.resize(worker + 1);
  postponed[worker].push_back(step);
}

void Handoffs::resume(Postponed& postponed, std::uint32_t worker) {
  if (worker >= postponed.size()) return;
  steps_.insert(steps_.end(), postponed[worker].begin(), postponed[worker].end());
  postponed[worker].clear();
}

}  // namespace servecast::cluster
