#pragma once

#include <cstdint>

#include "base/backend.h"
#include "cluster/observer.h"
#include "report/json_stream.h"
#include "report/telemetry/sample.h"

/// The three streams of telemetry, as JSON Lines with sorted keys.
namespace servecast::report {

/// One line of `telemetry-samples.jsonl`. Blocks are counted as `backend` reports them.
void write_sample(JsonStream& json, const TelemetrySample& sample, Backend backend);

/// Writes `telemetry-requests.jsonl`, and returns its number of lines.
std::int64_t write_telemetry_requests(const Prediction& prediction, const Sink& sink);

/// Writes `telemetry-lifecycle.jsonl` as a run goes.
class LifecycleWriter final : public cluster::Observer {
 public:
  /// `sink` outlives it.
  explicit LifecycleWriter(const Sink& sink) : json_(sink) {}

  void on_run(cluster::Cluster& cluster, workload::Workload& clients) override;
  void on_finish(Time end, bool capped) override;

  std::int64_t lines() const { return lines_; }

 private:
  JsonStream json_;
  workload::AgentLog* agents_ = nullptr;
  std::int64_t lines_ = 0;
};

}  // namespace servecast::report
