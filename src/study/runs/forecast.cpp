#include "study/runs/forecast.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "report/limits.h"

namespace servecast::study {
namespace {

using report::RequestRecord;

struct Sample {
  double ms = 0;
  double weight = 1;
};

double statistic(std::vector<Sample> samples, const Limit& limit) {
  double weights = 0;
  double sum = 0;
  for (const Sample& sample : samples) {
    weights += sample.weight;
    sum += sample.weight * sample.ms;
  }
  if (weights <= 0) return 0;
  if (limit.is_mean()) return sum / weights;
  std::ranges::sort(samples, std::greater{}, &Sample::ms);
  // How many lie above the percentile's own sample.
  double above = weights - 1 - std::floor((((weights - 1) * limit.percentile) + 50) / 100);
  for (const Sample& sample : samples) {
    above -= sample.weight;
    if (above < 0) return sample.ms;
  }
  return samples.back().ms;
}

/// The requests that ended last stand for all that have not ended.
class Forecaster {
 public:
  Forecaster(const report::Prediction& opened, const Opening& opening)
      : opened_(opened), opening_(opening) {
    for (const RequestRecord& request : opened.record.requests)
      if (request.end != kNever) ended_.push_back(&request);
    std::ranges::stable_sort(ended_, {}, &RequestRecord::end);
    // Whole waves, so that the window does not start in one phase and end in another.
    const std::int64_t half = std::max<std::int64_t>(std::ssize(ended_) / 2, 1);
    const bool has_waves = opening.slots > 0 && opening.slots <= half;
    window_ = has_waves ? half - (half % opening.slots) : half;
    repeats_ = std::max(0.0, static_cast<double>(opening.requests - std::ssize(ended_)) / window_);
  }

  Metrics metrics() const {
    Metrics metrics;
    const report::Summary& summary = opened_.summary;
    add_latency(metrics, "ttft_ms", summary.ttft_ms, Limit::Latency::kTtft);
    add_latency(metrics, "tpot_ms", summary.tpot_ms, Limit::Latency::kTpot);
    add_latency(metrics, "e2e_latency_ms", summary.e2e_latency_ms, Limit::Latency::kE2e);
    add_distribution(metrics, "itl_ms", summary.itl_ms);
    add_distribution(metrics, "output_token_throughput_per_user", summary.user_throughput);
    add_rates(metrics);
    return metrics;
  }

  double reached_ms(const Limit& limit) const {
    if (limit.latency == Limit::Latency::kItl) return report::reached_ms(opened_, limit);
    return statistic(samples(limit), limit);
  }

  double least_ms(const Limit& limit) const {
    if (limit.latency == Limit::Latency::kItl) return 0;
    std::vector<Sample> seen;
    for (const RequestRecord& request : opened_.record.requests)
      if (const std::optional<double> ms = report::sample_of(request, limit, opened_.record.end))
        seen.push_back({*ms});
    if (opening_.requests > std::ssize(seen))
      seen.push_back({0, static_cast<double>(opening_.requests - std::ssize(seen))});
    return statistic(std::move(seen), limit);
  }

 private:
  double weight(std::size_t index) const {
    return index + window_ >= ended_.size() ? 1 + repeats_ : 1;
  }

  std::vector<Sample> samples(const Limit& limit, bool with_rejected = true) const {
    std::vector<Sample> all;
    all.reserve(ended_.size());
    for (std::size_t i = 0; i < ended_.size(); ++i) {
      const std::optional<double> ms = report::sample_of(*ended_[i], limit, opened_.record.end);
      if (ms && (with_rejected || ended_[i]->completed())) all.push_back({*ms, weight(i)});
    }
    return all;
  }

  static void add_distribution(Metrics& metrics, const std::string& name, const Distribution& of) {
    if (of.count == 0) return;
    metrics.values["mean_" + name] = of.mean;
    metrics.values["median_" + name] = of.median();
    for (std::size_t i = 1; i < kPercentiles.size(); ++i)
      metrics.values[fmt::format("p{}_{}", kPercentiles.at(i), name)] = of.percentiles.at(i);
  }

  void add_latency(Metrics& metrics, const std::string& name, const Distribution& of,
                   Limit::Latency latency) const {
    add_distribution(metrics, name, of);
    const Limit mean{.latency = latency};
    metrics.values[fmt::format("num_{}_samples", name.substr(0, name.size() - 3))] = of.count;
    if (of.count > 0) metrics.values["mean_" + name] = statistic(samples(mean, false), mean);
  }

  double duration_ms() const {
    const RequestRecord& last = *ended_.back();
    const std::size_t before = ended_.size() - window_;
    const Duration window = last.end - (before > 0 ? ended_[before - 1]->end : Time{});
    const double at_this_pace = to_ms(last.end) + (repeats_ * to_ms(window));
    if (!opened_.setup.open_loop || opened_.summary.overload) return at_this_pace;
    // The same arrival for every deployment, so that chance treats them alike.
    const std::vector<RequestRecord>& requests = opened_.record.requests;
    const std::int64_t sent = std::min(opening_.ends, std::ssize(requests));
    const double span_ms = to_ms(requests[sent - 1].arrival) * opening_.requests / sent;
    const Limit e2e{.latency = Limit::Latency::kE2e};
    return span_ms + statistic(samples(e2e, false), e2e);
  }

  void add_rates(Metrics& metrics) const {
    double tokens = 0;
    double good_tokens = 0;
    double good_requests = 0;
    for (std::size_t i = 0; i < ended_.size(); ++i) {
      const RequestRecord& request = *ended_[i];
      if (request.completed()) tokens += weight(i) * request.output_tokens;
      if (!report::is_good(request, opened_.setup)) continue;
      good_tokens += weight(i) * request.output_tokens;
      good_requests += weight(i);
    }
    const double seconds = std::max(duration_ms(), 1e-6) / 1000;
    const double gpu_hours_per_ms = opened_.summary.gpu_hours / to_ms(opened_.record.end);
    metrics.values.insert({{"completed_requests", opened_.summary.completed},
                           {"rejected_requests", opened_.summary.rejected},
                           {"duration_ms", seconds * 1000},
                           {"gpu_hours", gpu_hours_per_ms * seconds * 1000},
                           {"output_throughput_tok_s", tokens / seconds},
                           {"goodput_output_throughput_tok_s", good_tokens / seconds},
                           {"goodput_request_throughput_rps", good_requests / seconds}});
  }

  const report::Prediction& opened_;
  Opening opening_;
  std::vector<const RequestRecord*> ended_;  // in order of their ends
  std::size_t window_ = 0;
  double repeats_ = 0;  // how many more times the window stands
};

}  // namespace

Forecast forecast(const report::Prediction& opened, const Opening& opening,
                  std::span<const Limit> limits) {
  const Forecaster forecaster(opened, opening);
  Forecast result;
  if (opened.valid() && opened.record.end > Time{}) result.metrics = forecaster.metrics();
  for (const Limit& limit : limits) {
    result.least_ms.push_back(forecaster.least_ms(limit));
    result.reached_ms.push_back(std::max(forecaster.reached_ms(limit), result.least_ms.back()));
  }
  return result;
}

}  // namespace servecast::study
