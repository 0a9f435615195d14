#pragma once

#include <cstdint>
#include <memory>

#include "report/telemetry/interval_counter.h"
#include "report/telemetry/manifest.h"

namespace servecast::workload {
struct AgentLog;
}

namespace servecast::report {

/// Samples a run at the multiples of an interval, and where a phase begins or ends.
class TelemetrySampler final : public IntervalCounter {
 public:
  /// `interval_ms` is at least a nanosecond.
  TelemetrySampler(const cluster::Deployment& deployment, timing::FrontEnd front_end,
                   double interval_ms, OnSample on_sample);

  void on_run(cluster::Cluster& cluster, workload::Workload& clients) override;
  Time on_lull(Time next) override;
  void on_arrival(const workload::Request& request) override;
  void on_finish(Time end, bool capped) override;

  /// Once the run has finished. It counts no lines but those of samples.
  const TelemetryManifest& manifest() const { return manifest_; }

 private:
  using Kind = TelemetrySample::Kind;

  Time next_tick() const;
  void take_ticks_before(Time horizon);
  /// Ends the preparation, if the agents have just opened their barrier.
  void follow_barrier();
  /// Counts the tokens that clients have before `horizon`, unless it is a baseline.
  TelemetrySample take(Kind kind, Time at, Time horizon);
  void publish(const TelemetrySample& sample);

  OnSample on_sample_;
  cluster::Cluster* cluster_ = nullptr;
  std::shared_ptr<const workload::AgentLog> agents_;
  cluster::Survey survey_;
  std::int64_t ticks_ = 0;  // taken; the first is the baseline
  TelemetryManifest manifest_;
};

}  // namespace servecast::report
