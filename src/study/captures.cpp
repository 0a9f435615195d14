#include "study/captures.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "report/kv_events.h"
#include "report/telemetry/sampler.h"
#include "report/telemetry/streams.h"
#include "report/trace/trace_writer.h"

namespace servecast::study {
namespace {

/// Rounded up to two digits.
double round_up(double value) {
  const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
  return std::ceil(value / unit) * unit;
}

/// Writes samples, within their limit.
class SampleWriter {
 public:
  SampleWriter(const Plan& plan, const Captures& captures, const Progress& progress)
      : plan_(plan),
        interval_ms_(captures.sample_interval_ms),
        progress_(progress),
        json_(captures.samples) {}

  void write(const report::TelemetrySample& sample) {
    const auto ranks =
        std::ssize(sample.survey.prefill.ranks) + std::ssize(sample.survey.serving.ranks);
    const std::int64_t most =
        std::min(kMaxSamples, kMaxRankRows / std::max<std::int64_t>(ranks, 1));
    // Only a run tells how long it lasts. Few captures come near the limit, so few pay for one.
    if (!length_ms_ && sample.ordinal >= most / kEarlyShare) length_ms_ = measure_length_ms();
    if (length_ms_) {
      const double length_ms = std::max(*length_ms_, to_ms(sample.at));
      check_count(length_ms, most);
      if (sample.ordinal % kSamplesPerProgress == 0)
        progress_("simulating", to_ms(sample.at) / std::max(length_ms, 1.0));
    }
    report::write_sample(json_, sample, plan_.deployment.serving.engine.backend);
  }

  void finish() { json_.flush(); }

 private:
  static constexpr std::int64_t kEarlyShare = 200;
  static constexpr std::int64_t kSamplesPerProgress = 1024;

  double measure_length_ms() const {
    const report::RunRecord record = simulate(plan_, {.progress = progress_}).record;
    return to_ms(record.start()) + to_ms(record.end);
  }

  void check_count(double length_ms, std::int64_t most) const {
    if (length_ms / interval_ms_ <= static_cast<double>(most)) return;
    fail_usage(
        "a sample every {:g} ms makes {:.0f} samples of this run's {:g} s, and the limit for this "
        "deployment is {}; use --telemetry-sample-interval-ms {:g} or more",
        interval_ms_, length_ms / interval_ms_, length_ms / 1000, most,
        round_up(1.01 * length_ms / static_cast<double>(most)));
  }

  const Plan& plan_;
  double interval_ms_;
  const Progress& progress_;
  report::JsonStream json_;
  std::optional<double> length_ms_;
};

class RouterTraceWriter final : public cluster::Observer {
 public:
  explicit RouterTraceWriter(const report::Sink& sink) : sink_(sink) {}

  void on_router_trace(std::string_view line) override {
    sink_(line);
    sink_("\n");
  }

 private:
  const report::Sink& sink_;
};

void capture_kv_events(Plan plan, const report::Prediction& prediction, const report::Sink& sink,
                       const Progress& progress) {
  plan.deployment.machinery.fast_forward = false;
  report::KvEventWriter kv_events(plan.deployment, prediction.identity, sink);
  const report::Prediction stepped = simulate(
      plan, {.progress = [&](std::string_view, double done) { progress("capturing", done); },
             .observers = {&kv_events}});
  ensure(stepped.record.requests == prediction.record.requests, "stepping repeats a run");
  kv_events.finish(stepped.record.start() + stepped.record.end.time_since_epoch());
}

}  // namespace

report::Prediction capture(const Plan& plan, const Captures& captures, SimulateOptions options) {
  const Progress& progress = options.progress;
  const double interval_ms = captures.sample_interval_ms;
  if (std::isnan(interval_ms) || interval_ms < kLeastSampleIntervalMs || interval_ms > kMaxRunMs)
    fail_usage("the time between samples must be from {:g} to {:g} ms, not {:g}",
               kLeastSampleIntervalMs, kMaxRunMs, interval_ms);
  SampleWriter samples(plan, captures, progress);
  report::TelemetrySampler sampler(
      plan.deployment, plan.front_end, interval_ms,
      [&](const report::TelemetrySample& sample) { samples.write(sample); });
  report::LifecycleWriter lifecycle(captures.lifecycle);
  report::TraceWriter trace(plan.deployment, captures.trace);
  RouterTraceWriter router_traces(captures.router_traces);

  if (captures.samples) options.observers.push_back(&sampler);
  if (captures.lifecycle) options.observers.push_back(&lifecycle);
  if (captures.trace) options.observers.push_back(&trace);
  if (captures.router_traces) options.observers.push_back(&router_traces);
  report::Prediction prediction = simulate(plan, options);

  const std::int64_t requests =
      captures.requests ? report::write_telemetry_requests(prediction, captures.requests) : 0;
  if (captures.samples) {
    samples.finish();
    report::TelemetryManifest& manifest = prediction.telemetry.emplace(sampler.manifest());
    manifest.requests = requests;
    manifest.lifecycle_events = lifecycle.lines();
  }
  if (captures.trace) trace.finish(prediction);
  if (captures.kv_events) capture_kv_events(plan, prediction, captures.kv_events, progress);
  return prediction;
}

}  // namespace servecast::study
