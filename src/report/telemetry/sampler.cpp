#include "report/telemetry/sampler.h"

#include <algorithm>
#include <utility>

#include "cluster/cluster.h"
#include "workload/agents/agent_log.h"
#include "workload/workload.h"

namespace servecast::report {
namespace {

constexpr Duration kInstant{1};

bool has_counts(const PoolCounters& pool) {
  return pool.preemptions > 0 || pool.cache_total_tokens > 0 ||
         (pool.lookups && pool.lookups->queries > 0);
}

bool has_counts(const TelemetrySample& sample) {
  const TrafficCounters& traffic = sample.traffic;
  return has_counts(sample.prefill) || has_counts(sample.serving) ||
         std::max({traffic.arrivals, traffic.completions(), traffic.delivered_tokens,
                   traffic.committed_prefill_tokens, traffic.first_admission.requests,
                   traffic.router_hit_rate.count, traffic.decodes}) > 0;
}

}  // namespace

TelemetrySampler::TelemetrySampler(const cluster::Deployment& deployment,
                                   timing::FrontEnd front_end, double interval_ms,
                                   OnSample on_sample)
    : IntervalCounter(deployment, front_end),
      on_sample_(std::move(on_sample)),
      manifest_{.interval_ms = interval_ms} {}

void TelemetrySampler::on_run(cluster::Cluster& cluster, workload::Workload& clients) {
  cluster_ = &cluster;
  agents_ = clients.agent_log();
  manifest_.has_preparation = agents_ != nullptr && agents_->warmup.has_value();
  if (!manifest_.has_preparation) manifest_.profile_start = Time{};
}

Time TelemetrySampler::on_lull(Time next) {
  follow_barrier();
  take_ticks_before(next);
  return next_tick();
}

void TelemetrySampler::on_arrival(const workload::Request& request) {
  follow_barrier();
  IntervalCounter::on_arrival(request);
}

void TelemetrySampler::on_finish(Time end, bool capped) {
  on_lull(end + kInstant);
  // Tokens that were made for a canceled request may outlast the run in a detokenizer.
  const Time horizon = capped ? end + kInstant : kNever;
  const TelemetrySample last = take(Kind::kFinal, end, horizon);
  if (last.at > last.start || has_counts(last)) publish(last);

  using Status = TelemetryManifest::Status;
  if (!manifest_.profile_start) {
    manifest_.status = Status::kPreparationAborted;
  } else if (capped) {
    manifest_.status = Status::kTimeLimited;
  } else if (agents_ != nullptr && agents_->profile && agents_->profile->unsettled_requests > 0) {
    manifest_.status = Status::kServerUnsettled;
  }
}

// Multiplied, so that rounding does not add up.
Time TelemetrySampler::next_tick() const {
  const double ms = static_cast<double>(ticks_) * manifest_.interval_ms;
  return ms > kMaxRunMs ? kNever : Time(from_ms(ms));
}

void TelemetrySampler::take_ticks_before(Time horizon) {
  for (Time at = next_tick(); at < horizon; at = next_tick())
    publish(take(ticks_++ == 0 ? Kind::kBaseline : Kind::kPeriodic, at, at + kInstant));
}

// The cluster is idle from the barrier until the next arrival, so it is still as it was then.
void TelemetrySampler::follow_barrier() {
  if (manifest_.profile_start || agents_->start == kNever) return;
  const Time barrier = agents_->start;
  take_ticks_before(std::max(barrier, Time(kInstant)));
  publish(take(Kind::kFinal, barrier, barrier + kInstant));
  manifest_.profile_start = barrier;
  publish(take(Kind::kBaseline, barrier, barrier));
}

TelemetrySample TelemetrySampler::take(Kind kind, Time at, Time horizon) {
  cluster_->survey(at, survey_);
  TelemetrySample sample{.ordinal = manifest_.samples,
                         .kind = kind,
                         .preparation = !manifest_.profile_start,
                         .start = manifest_.end,
                         .at = at,
                         .survey = survey_};
  if (kind != Kind::kBaseline) close_interval(sample, horizon);
  return sample;
}

void TelemetrySampler::publish(const TelemetrySample& sample) {
  ++manifest_.samples;
  manifest_.end = sample.at;
  on_sample_(sample);
}

}  // namespace servecast::report
