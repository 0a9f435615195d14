#include "report/overload.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

#include "workload/agents/agent_log.h"

namespace servecast::report {
namespace {

constexpr int kSteps = 64;

/// The length of the queue at evenly spaced instants, just before whatever happens at each.
using Backlog = std::array<std::int64_t, kSteps + 1>;

/// From the first session's start to the last one's. Later turns wait for replies, so from then
/// on even an overloaded queue drains.
struct Span {
  Time first;
  Time last;

  Time instant(int step) const {
    const double share = static_cast<double>(step) / kSteps;
    return first + Duration(static_cast<Duration::rep>((last - first).count() * share));
  }
  /// The first step whose instant is later than `time`; past the last step if none is.
  int step_after(Time time) const {
    if (time >= last) return kSteps + 1;
    const double share = static_cast<double>((time - first).count()) / (last - first).count();
    return std::min(static_cast<int>(share * kSteps) + 1, kSteps);
  }
};

bool asks_for_service(const RequestRecord& request) {
  return request.reason == workload::Reason::kNone;
}

/// Whether it arrives on the clock, and not after another has been served.
bool starts_session(const RunRecord& record, const RequestRecord& request) {
  if (!record.agents) return request.turn == 0;
  return record.agents->graph().nodes[request.turn].dependencies.count == 0;
}

Backlog measure_backlog(const RunRecord& record, const Span& span) {
  std::array<std::int64_t, kSteps + 2> change{};
  const auto add_wait = [&](Time from, Time until) {
    ++change.at(span.step_after(from));
    --change.at(span.step_after(until));
  };
  for (std::size_t id = 0; id < record.requests.size(); ++id) {
    const RequestRecord& request = record.requests[id];
    if (!asks_for_service(request)) continue;
    add_wait(request.arrival, request.first_admission);
    if (!record.stages.empty())
      add_wait(record.stages[id].first_token_made, record.stages[id].first_token_detokenized);
    if (record.handoffs.empty()) continue;
    const HandoffRecord& handoff = record.handoffs[id];
    if (handoff.source_held != kNever)
      add_wait(handoff.source_held, std::min(handoff.decode_admission, request.end));
  }
  Backlog backlog{};
  std::partial_sum(change.begin(), change.end() - 1, backlog.begin());
  return backlog;
}

bool keeps_growing(const Backlog& backlog, std::int64_t arrivals) {
  // At exactly its capacity, chance alone leaves a queue of about this length.
  const double chance = std::sqrt(static_cast<double>(arrivals));
  const std::int64_t at_end = backlog.back();
  const auto last_quarter = std::span(backlog).last(kSteps / 4 + 1);

  const bool beyond_chance = at_end >= 2 * chance && at_end - backlog[kSteps / 2] >= chance / 2;
  const bool not_draining = at_end >= 0.75 * std::ranges::max(backlog);
  const bool not_a_late_burst = std::ranges::min(last_quarter) >= 0.1 * at_end;
  return beyond_chance && not_draining && not_a_late_burst;
}

/// The rates from `since` on. Service counts until the backlog has been worked off.
Overload measure_rates(const RunRecord& record, Time since, Time last_start) {
  std::int64_t arrivals = 0;
  Time worked_off = last_start;
  for (const RequestRecord& request : record.requests) {
    if (!asks_for_service(request) || request.arrival < since || request.arrival >= last_start)
      continue;
    ++arrivals;
    worked_off = std::max(worked_off, request.end == kNever ? record.end : request.end);
  }
  const auto served_rps = [&](Time from) {
    const auto served = std::ranges::count_if(record.requests, [&](const RequestRecord& request) {
      return request.completed() && request.arrival >= from && request.end <= worked_off;
    });
    return 1000.0 * served / to_ms(worked_off - from);
  };
  // Both fall short: one by the batches under way at `since`, the other by any quiet start.
  return {
      .offered_rps = 1000.0 * arrivals / to_ms(last_start - since),
      .sustained_rps = std::max(served_rps(since), served_rps(record.requests.front().arrival))};
}

void locate_in_stages(const RunRecord& record, Time now, Overload& overload) {
  const auto ends_later = [now](Time end) { return end != kNever && end > now; };
  for (std::size_t id = 0; id < record.stages.size() && record.requests[id].arrival <= now; ++id) {
    const StageRecord& stages = record.stages[id];
    if (ends_later(stages.encoder_ready)) {
      ++overload.encoding;
    } else if (ends_later(stages.tokenized)) {
      ++overload.tokenizing;
    } else if (ends_later(stages.frontend_ready)) {
      ++overload.in_frontend;
    } else if (stages.first_token_made <= now && ends_later(stages.first_token_detokenized)) {
      ++overload.detokenizing;
    }
  }
}

void locate_handoffs(const RunRecord& record, Time now, Overload& overload) {
  for (std::size_t id = 0; id < record.handoffs.size(); ++id) {
    const HandoffRecord& handoff = record.handoffs[id];
    const RequestRecord& request = record.requests[id];
    const Time placed = handoff.decode_placed_first ? request.arrival : handoff.source_held;
    if (placed > now || std::min(handoff.decode_admission, request.end) <= now) continue;
    if (handoff.destination_reserved > now || handoff.destination_activated <= now) {
      ++overload.awaiting_decode;
    } else if (handoff.source_held <= now) {
      ++overload.transferring;
    } else {
      ++overload.awaiting_prefill;
    }
  }
}

}  // namespace

std::optional<Overload> find_overload(const RunRecord& record) {
  const std::vector<RequestRecord>& requests = record.requests;
  auto last_start = requests.rbegin();
  while (last_start != requests.rend() && !starts_session(record, *last_start)) ++last_start;
  if (last_start == requests.rend()) return std::nullopt;

  const Span span{requests.front().arrival, last_start->arrival};
  const Backlog backlog = measure_backlog(record, span);
  if (!keeps_growing(backlog, requests.rend() - last_start)) return std::nullopt;

  int last_empty = kSteps;
  while (backlog.at(last_empty) > 0) --last_empty;  // it is empty at step 0
  Overload overload = measure_rates(record, span.instant(last_empty), span.last);
  overload.backlog = backlog.back();
  locate_in_stages(record, span.last, overload);
  locate_handoffs(record, span.last, overload);
  return overload;
}

}  // namespace servecast::report
