#include "report/telemetry/interval_counter.h"

#include <algorithm>
#include <utility>

namespace servecast::report {
namespace {

using cluster::Rank;
using cluster::Stretch;
using engine::Pass;
using workload::RequestId;

Stretch one_pass(FineTime end) { return {.start = end, .ramp = {}, .passes = 1}; }

}  // namespace

IntervalCounter::IntervalCounter(const cluster::Deployment& deployment, timing::FrontEnd front_end)
    : front_end_(front_end),
      counts_pass_reuse_(deployment.serving.engine.backend == Backend::kSglang),
      block_size_(deployment.first().engine.block_size) {}

void IntervalCounter::on_arrival(const workload::Request& request) {
  clients_.push_back({.arrival = request.arrival, .prompt_tokens = request.prompt_tokens});
  ++traffic_.arrivals;
}

void IntervalCounter::on_routing(engine::Role role, const routing::Decision& decision,
                                 Time /*now*/) {
  if (role == engine::Role::kDecode || decision.selected_blocks < 0) return;
  const double blocks = std::max(1, clients_[decision.id].prompt_tokens / block_size_);
  traffic_.router_hit_rate.add(decision.selected_blocks / blocks);
}

void IntervalCounter::on_plan(const Rank& rank, const Pass& pass, Time /*now*/) {
  counters_of(rank).preemptions += std::ssize(pass.preempted);
  for (const Pass::Admission& admission : pass.admitted) admit(admission);
}

void IntervalCounter::on_pass_end(const Rank& rank, const Pass& pass, FineTime /*end*/,
                                  FineTime received) {
  traffic_.committed_prefill_tokens += pass.committed_prefill_tokens;
  if (counts_pass_reuse_) {
    PoolCounters& counters = counters_of(rank);
    counters.cache_total_tokens += pass.committed_prefill_tokens;
    for (const Pass::Admission& admission : pass.admitted) {
      counters.cache_hit_tokens += admission.reused;
      counters.cache_total_tokens += admission.reused;
    }
  }
  if (rank.role == engine::Role::kPrefill) return;
  traffic_.decodes += pass.steady + pass.decoded;
  traffic_.accepted_drafts += pass.accepted_drafts;

  if (rank.index >= steady_.size()) steady_.resize(rank.index + 1);
  for (const RequestId id : pass.left) leave_steady(clients_[id]);
  std::int64_t tokens = pass.steady > 0 ? steady_[rank.index] : 0;
  for (const Pass::Emission& emission : pass.emitted)
    tokens += add_tokens(emission.id, emission.count, received);
  for (const RequestId id : pass.joined) {
    if (clients_[id].ended) continue;
    clients_[id].steady_in = rank.index;
    ++steady_[rank.index];
  }
  if (tokens > 0) deliver({one_pass(received), tokens});
}

void IntervalCounter::on_stretch(const Rank& rank, const Stretch& stretch) {
  traffic_.decodes += stretch.passes * steady_[rank.index];
  deliver({stretch, steady_[rank.index]});
}

void IntervalCounter::on_forwarded_token(RequestId id, Time /*now*/, FineTime received) {
  deliver({one_pass(received), add_tokens(id, 1, received)});
}

void IntervalCounter::on_outcome(const workload::Outcome& outcome) {
  Client& client = clients_[outcome.id];
  client.ended = true;
  leave_steady(client);
  if (outcome.status != workload::Status::kCompleted) return;
  traffic_.input_tokens.add(client.prompt_tokens);
  traffic_.output_tokens.add(outcome.generated);
  if (outcome.generated == 0) return;
  traffic_.ttft_ms.add(
      to_ms(client.first_token + front_end_.delay(client.prompt_tokens) - client.arrival));
  if (outcome.generated > 1)
    traffic_.tpot_ms.add(to_ms(client.last_token - client.first_token) / (outcome.generated - 1));
}

void IntervalCounter::close_interval(TelemetrySample& sample, Time horizon) {
  sample.prefill = prefill_.take(sample.survey.prefill);
  sample.serving = serving_.take(sample.survey.serving);
  receive_before(horizon);
  sample.traffic = std::exchange(traffic_, {});
  // A stretch under way will be told whole, so the next interval starts in debt for its past.
  for (const cluster::RankSurvey& rank : sample.survey.serving.ranks) {
    traffic_.decodes -= rank.made.passes * rank.steady();
    for (const Stretch& part : rank.received)
      traffic_.delivered_tokens -= part.passes_before(horizon) * rank.steady();
  }
  sample.traffic.decodes -= traffic_.decodes;
  sample.traffic.delivered_tokens -= traffic_.delivered_tokens;
}

PoolCounters IntervalCounter::PoolCount::take(const cluster::PoolSurvey& survey) {
  PoolCounters taken = std::exchange(counters, {});
  for (const cluster::RankSurvey& rank : survey.ranks) {
    if (!rank.gauges.lookups) continue;
    if (!taken.lookups) taken.lookups.emplace().add(lookups_before, -1);
    taken.lookups->add(*rank.gauges.lookups);
  }
  if (taken.lookups) lookups_before.add(*taken.lookups);
  return taken;
}

void IntervalCounter::admit(const Pass::Admission& admission) {
  Client& client = clients_[admission.id];
  if (std::exchange(client.admitted, true)) return;
  PromptSources& sources = traffic_.first_admission;
  ++sources.requests;
  sources.input_tokens += client.prompt_tokens;
  sources.gpu_tokens += admission.reused - admission.from_host;
  sources.host_tokens += admission.from_host;
}

// A request leaves the steady batch for its last token, so its first and last both come here.
Tokens IntervalCounter::add_tokens(RequestId id, Tokens count, FineTime received) {
  Client& client = clients_[id];
  if (client.ended) return 0;
  client.last_token = coarse(received);
  client.first_token = std::min(client.first_token, client.last_token);
  return count;
}

void IntervalCounter::leave_steady(Client& client) {
  if (const std::optional<std::uint32_t> rank = std::exchange(client.steady_in, std::nullopt))
    --steady_[*rank];
}

void IntervalCounter::deliver(const Delivery& delivery) {
  const Stretch& passes = delivery.passes;
  if (coarse(passes.start + passes.ramp.sum(passes.passes)) <= *now_) {
    traffic_.delivered_tokens += passes.passes * delivery.tokens_each;
    return;
  }
  deliveries_.push_back(delivery);
  if (deliveries_.size() <= most_deliveries_) return;
  receive_before(*now_);
  most_deliveries_ = 2 * deliveries_.size();
}

void IntervalCounter::receive_before(Time horizon) {
  for (auto& [rest, tokens_each] : deliveries_) {
    const std::int64_t received = rest.passes_before(horizon);
    traffic_.delivered_tokens += received * tokens_each;
    rest.start += rest.ramp.sum(received);
    rest.ramp.first += rest.ramp.step * received;
    rest.passes -= received;
  }
  std::erase_if(deliveries_, [](const Delivery& delivery) { return delivery.passes.passes == 0; });
}

}  // namespace servecast::report
