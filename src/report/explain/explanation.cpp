#include "report/explain/explanation.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "report/explain/split.h"
#include "report/fleet.h"
#include "report/latencies.h"
#include "report/limits.h"

namespace servecast::report {
namespace {

using workload::RequestId;

/// A smaller gain is not worth a change.
constexpr double kLeastImprovement = 0.03;
/// A p99 within this factor of the best is as good, so fewer GPUs decide.
constexpr double kAsGood = 1.1;
/// Some hold-up between tokens is the price of batching.
constexpr double kOrdinaryTpotWait = 0.5;

const Distribution& distribution_of(const Summary& summary, Latency latency) {
  if (latency == Latency::kTtft) return summary.ttft_ms;
  return latency == Latency::kTpot ? summary.tpot_ms : summary.e2e_latency_ms;
}

std::optional<double> limit_on(const Sla& sla, Latency latency) {
  if (latency == Latency::kTtft) return sla.ttft_ms;
  return latency == Latency::kTpot ? sla.itl_ms : sla.e2e_ms;
}

std::optional<double> latency_ms(const RequestRecord& request, Latency latency) {
  if (!has_latency(request)) return std::nullopt;
  if (latency == Latency::kTtft) return ttft_ms(request);
  if (latency == Latency::kEndToEnd) return e2e_latency_ms(request);
  return request.output_tokens > 1 ? std::optional(tpot_ms(request)) : std::nullopt;
}

/// In order of arrival. Ties at the percentile count only as far as its rank.
std::vector<RequestId> slowest(const RunRecord& record, Latency latency, const Distribution& all) {
  std::vector<std::pair<double, RequestId>> slow;
  for (RequestId id = 0; id < record.requests.size(); ++id) {
    const std::optional<double> ms = latency_ms(record.requests[id], latency);
    if (ms && *ms >= all.p99()) slow.emplace_back(-*ms, id);
  }
  std::ranges::sort(slow);
  slow.resize(std::min(std::ssize(slow), all.count - percentile_index(all.count, 99)));
  std::vector<RequestId> ids;
  ids.reserve(slow.size());
  for (const auto& [ms, id] : slow) ids.push_back(id);
  std::ranges::sort(ids);
  return ids;
}

// A detokenizer may lag less at the last token than at the first.
Split between(const Split& first, Split last) {
  for (const CauseName& name : kCauses) {
    const Cause cause = name.cause;
    last.causes[cause] = std::max(Duration{}, last.causes[cause] - first.causes[cause]);
    last.at_decode[cause] -= first.at_decode[cause];
  }
  last.slotless -= first.slotless;
  return last;
}

Split split_of(const TimeLog& log, const RunRecord& record, RequestId id, Latency latency) {
  if (latency == Latency::kTtft) return split_ttft(log, record, id);
  const Split whole = split_e2e(log, record, id);
  return latency == Latency::kTpot ? between(split_ttft(log, record, id), whole) : whole;
}

void add_causes(Tail& tail, const TimeLog& log, const RunRecord& record,
                const std::vector<RequestId>& ids) {
  ByCause<double> sums_ms;
  ByCause<double> at_decode_ms;
  double slotless_ms = 0;
  for (const RequestId id : ids) {
    const Split split = split_of(log, record, id, tail.latency);
    const double parts = tail.latency == Latency::kTpot ? record.requests[id].output_tokens - 1 : 1;
    for (const CauseName& name : kCauses) {
      sums_ms[name.cause] += to_ms(split.causes[name.cause]) / parts;
      at_decode_ms[name.cause] += to_ms(split.at_decode[name.cause]) / parts;
    }
    slotless_ms += to_ms(split.slotless) / parts;
  }
  const auto requests = static_cast<double>(ids.size());
  tail.mean_ms = sums_ms.total() / requests;
  for (const CauseName& name : kCauses) {
    const double ms = sums_ms[name.cause];
    const std::size_t pool = 2 * at_decode_ms[name.cause] > ms ? 1 : 0;
    if (ms > 0) tail.causes.push_back({name.cause, ms / requests, ms / sums_ms.total(), pool});
  }
  std::ranges::stable_sort(tail.causes, std::greater{}, &Tail::Part::mean_ms);
  if (slotless_ms > 0) tail.slotless_share = slotless_ms / sums_ms[Cause::kQueue];
  if (!tail.causes.empty()) tail.pool = tail.causes.front().pool;
}

void add_period(Tail& tail, const RunRecord& record, const std::vector<RequestId>& ids) {
  const auto arrival = [&](std::size_t i) { return record.requests[ids[i]].arrival; };
  const auto most = ceil_div<std::size_t>(4 * ids.size(), 5);
  std::size_t best = 0;
  for (std::size_t i = 1; i + most <= ids.size(); ++i)
    if (arrival(i + most - 1) - arrival(i) < arrival(best + most - 1) - arrival(best)) best = i;
  tail.from_ms = to_ms(arrival(best));
  tail.to_ms = to_ms(arrival(best + most - 1));
  tail.requests_then = static_cast<std::int64_t>(most);
}

void add_workers(Tail& tail, const RunRecord& record, const std::vector<RequestId>& ids) {
  const bool at_prefill = tail.pool == 0 && !record.handoffs.empty();
  std::map<std::uint32_t, std::int64_t> counts;
  for (const RequestId id : ids)
    ++counts[at_prefill ? record.handoffs[id].prefill_worker : record.requests[id].worker];
  for (const auto& [index, requests] : counts) tail.workers.push_back({index, requests});
  std::ranges::stable_sort(tail.workers, std::greater{}, &Tail::Worker::requests);
}

void add_slowdowns(Tail& tail, const Role& role, const RunRecord& record) {
  for (const cluster::WorkerChange& change : record.worker_changes) {
    const auto worker = std::ranges::find(tail.workers, change.worker, &Tail::Worker::index);
    if (change.role == role.kind && worker != tail.workers.end())
      worker->slowdown = std::max(worker->slowdown, change.slowdown);
  }
}

Tail find_tail(const Prediction& prediction, const TimeLog& log, Latency latency) {
  const RunRecord& record = prediction.record;
  const std::vector<RequestId> ids =
      slowest(record, latency, distribution_of(prediction.summary, latency));
  ensure(!ids.empty(), "a percentile is some request's latency");
  Tail tail{.latency = latency, .requests = std::ssize(ids)};
  add_causes(tail, log, record, ids);
  add_period(tail, record, ids);
  add_workers(tail, record, ids);
  add_slowdowns(tail, prediction.setup.roles.at(tail.pool), record);
  for (const RequestId id : ids) tail.mean_prompt_tokens += record.requests[id].prompt_tokens;
  tail.mean_prompt_tokens /= tail.requests;
  return tail;
}

std::int64_t misses(const Prediction& prediction, Latency latency) {
  return std::ranges::count_if(prediction.record.requests, [&](const RequestRecord& request) {
    const std::optional<Sla>& sla = prediction.setup.sla_of(request.policy_class);
    const std::optional<double> limit = sla ? limit_on(*sla, latency) : std::nullopt;
    return limit && latency_ms(request, latency) > limit;
  });
}

/// The most that a missed limit on `latency` reached, as a multiple of its bound; else 0.
double excess(const std::vector<Reached>& checks, Latency latency) {
  double most = 0;
  for (const Reached& reached : checks) {
    Latency limited = Latency::kTpot;
    if (reached.limit.latency == Limit::Latency::kTtft) limited = Latency::kTtft;
    if (reached.limit.latency == Limit::Latency::kE2e) limited = Latency::kEndToEnd;
    if (limited == latency && !reached.holds())
      most = std::max(most, reached.ms / reached.limit.bound_ms);
  }
  return most;
}

/// How much a tail is in want of a remedy, where no limit says: the share of it that is waiting.
/// The longest requests are mostly just the longest answers, so they never are.
double concern(const Tail& tail, const Summary& summary) {
  if (tail.latency == Latency::kEndToEnd) return -1;
  // Under overload the wait to begin grows without bound.
  if (tail.latency == Latency::kTpot && summary.overload) return -1;
  double waiting = tail.causes.empty() ? 0 : 1;
  for (const Cause own : {Cause::kFrontEnd, Cause::kOwnPrefill, Cause::kOwnDecode})
    waiting -= tail.part(own).share;
  return tail.latency == Latency::kTpot && waiting < kOrdinaryTpotWait ? -1 : waiting;
}

/// Before each remedy comes the cheapest of the later ones that do about as well.
void prefer_fewer_gpus(std::vector<Remedy>& ranked) {
  for (auto best = ranked.begin(); best != ranked.end(); ++best) {
    auto cheapest = best;
    for (auto other = best + 1; other != ranked.end(); ++other) {
      const Attained& then = other->attained;
      const bool is_as_good = then.holds_limits() && then.sla_share >= best->attained.sla_share &&
                              1 - other->improvement <= kAsGood * (1 - best->improvement);
      if (is_as_good && then.gpus < cheapest->attained.gpus) cheapest = other;
    }
    std::rotate(best, cheapest, cheapest + 1);
  }
}

}  // namespace

Tail::Part Tail::part(Cause cause) const {
  const auto found = std::ranges::find(causes, cause, &Part::cause);
  return found == causes.end() ? Part{cause} : *found;
}

Explanation diagnose(const Prediction& prediction, TimeLog log) {
  const Duration offset = prediction.record.start().time_since_epoch();
  log.first.outages = find_outages(prediction.setup.roles.front(), prediction.record, offset);
  log.decode.outages = find_outages(prediction.setup.roles.back(), prediction.record, offset);
  Explanation explanation{.log = std::move(log), .attained = attained_by(prediction)};
  const std::vector<Reached> checks = check_limits(prediction);
  std::vector<std::tuple<double, std::int64_t, double>> claims;
  for (const LatencyName& name : kLatencies) {
    if (!explanation.attained.p99_of(name.latency)) continue;
    explanation.tails.push_back(find_tail(prediction, explanation.log, name.latency));
    claims.emplace_back(excess(checks, name.latency), misses(prediction, name.latency),
                        concern(explanation.tails.back(), prediction.summary));
  }
  const auto strongest = std::ranges::max_element(claims);
  explanation.misses_limit = std::get<0>(*strongest) > 0 || std::get<1>(*strongest) > 0;
  const auto focus = explanation.tails.begin() + (strongest - claims.begin());
  std::rotate(explanation.tails.begin(), focus, focus + 1);
  return explanation;
}

Attained attained_by(const Prediction& prediction) {
  const Summary& summary = prediction.summary;
  Attained attained{.gpus = std::round(10 * summary.mean_gpus) / 10, .rejected = summary.rejected};
  for (const LatencyName& name : kLatencies) {
    const Distribution& ms = distribution_of(summary, name.latency);
    if (ms.count > 0) attained.p99_ms.at(static_cast<std::size_t>(name.latency)) = ms.p99();
  }
  if (summary.goodput && summary.judged() > 0)
    attained.sla_share = static_cast<double>(summary.goodput->requests) / summary.judged();
  for (const Reached& reached : check_limits(prediction))
    attained.of_limits = std::max(attained.of_limits, reached.ms / reached.limit.bound_ms);
  return attained;
}

void rank_remedies(std::vector<Remedy> tried, Explanation& explanation) {
  const Attained& now = explanation.attained;
  const Latency focus = explanation.focus().latency;
  const double p99_ms = now.p99_of(focus).value_or(0);
  for (Remedy& remedy : tried) {
    const Attained& then = remedy.attained;
    if (p99_ms > 0) remedy.improvement = 1 - then.p99_of(focus).value_or(p99_ms) / p99_ms;
    const bool nears_limits =
        !now.holds_limits() &&
        (then.holds_limits() || then.of_limits < now.of_limits * (1 - kLeastImprovement));
    const bool harms = then.rejected > now.rejected || then.sla_share < now.sla_share ||
                       then.of_limits > std::max(1.0, now.of_limits);
    const bool helps = (nears_limits || remedy.improvement >= kLeastImprovement) && !harms;
    (helps ? explanation.remedies : explanation.no_help).push_back(std::move(remedy));
  }
  std::ranges::stable_sort(explanation.remedies, std::greater{}, [&](const Remedy& remedy) {
    const Attained& then = remedy.attained;
    // Those that mend the limits have all done enough, so the cheapest is the best.
    const bool mends = !now.holds_limits() && then.holds_limits();
    return std::tuple(-std::max(1.0, then.of_limits), mends ? -then.gpus : 0,
                      then.sla_share.value_or(0), remedy.improvement, -then.gpus);
  });
  prefer_fewer_gpus(explanation.remedies);
}

}  // namespace servecast::report
