#include "report/limits.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "report/figures.h"
#include "report/latencies.h"

namespace servecast::report {
namespace {

constexpr double kNeverMs = std::numeric_limits<double>::infinity();

double over_requests(const RunRecord& record, const Limit& limit) {
  std::vector<double> samples;
  samples.reserve(record.requests.size());
  for (const RequestRecord& request : record.requests)
    if (const std::optional<double> ms = sample_of(request, limit, record.end))
      samples.push_back(*ms);
  if (samples.empty()) return 0;
  // Rounding must not take the mean of equal samples past a bound that equals them.
  if (limit.is_mean())
    return std::min(std::accumulate(samples.begin(), samples.end(), 0.0) / samples.size(),
                    std::ranges::max(samples));
  const auto index = static_cast<std::ptrdiff_t>(
      std::floor(((static_cast<double>(samples.size() - 1) * limit.percentile) + 50) / 100));
  std::ranges::nth_element(samples, samples.begin() + index);
  return samples[index];
}

/// A rejected request has no gaps, so the share of such requests stands for theirs.
double over_gaps(const Summary& summary, const Limit& limit) {
  const double spared = limit.is_mean() ? 0 : 1 - (limit.percentile / 100);
  if (summary.rejected > spared * summary.judged()) return kNeverMs;
  if (limit.is_mean()) return summary.itl_ms.mean;
  const auto* kept = std::ranges::find(kPercentiles, limit.percentile);
  return kept == kPercentiles.end() ? summary.itl_ms.max
                                    : summary.itl_ms.percentiles.at(kept - kPercentiles.begin());
}

}  // namespace

std::optional<double> sample_of(const RequestRecord& request, const Limit& limit, Time run_end) {
  if (request.reason != workload::Reason::kNone) return kNeverMs;
  if (request.completed()) {
    if (request.output_tokens < (limit.latency == Limit::Latency::kTpot ? 2 : 1))
      return std::nullopt;
    if (limit.latency == Limit::Latency::kTpot) return tpot_ms(request);
    return limit.latency == Limit::Latency::kTtft ? ttft_ms(request) : e2e_latency_ms(request);
  }
  if (limit.latency == Limit::Latency::kTpot) return std::nullopt;
  // The record drops the tokens of a request in flight, so only its time in the queue is certain.
  const Time answered = request.end == kNever ? request.first_admission : request.first_token;
  const Time until = limit.latency == Limit::Latency::kTtft ? answered : kNever;
  const double waited_ms = to_ms(std::min({until, request.end, run_end}) - request.arrival);
  return waited_ms > limit.bound_ms ? std::optional(waited_ms) : std::nullopt;
}

double reached_ms(const Prediction& prediction, const Limit& limit) {
  if (!prediction.valid()) return kNeverMs;
  return limit.latency == Limit::Latency::kItl ? over_gaps(prediction.summary, limit)
                                               : over_requests(prediction.record, limit);
}

std::string Reached::describe() const {
  return fmt::format("{} {} (limit {})", limit.name(),
                     std::isinf(ms) ? "is lost to rejections" : time_span(ms),
                     time_span(limit.bound_ms));
}

std::vector<Reached> check_limits(const Prediction& prediction) {
  std::vector<Reached> checks;
  checks.reserve(prediction.setup.limits.size());
  for (const Limit& limit : prediction.setup.limits)
    checks.push_back({limit, reached_ms(prediction, limit)});
  return checks;
}

std::string dollars(double amount) {
  if (amount >= 1000 || amount < 1) return '$' + rounded(amount);
  return fmt::format("${:.2f}", amount);
}

std::string Cost::describe() const {
  return fmt::format("{} an hour; {} per million tokens, or {} per million output tokens",
                     dollars(dollars_per_hour), dollars(dollars_per_million_tokens),
                     dollars(dollars_per_million_output_tokens));
}

std::optional<Cost> cost_of(const Prediction& prediction) {
  const Summary& summary = prediction.summary;
  const std::optional<double>& price = prediction.setup.dollars_per_gpu_hour;
  const double hours = to_ms(prediction.record.end) / 3.6e6;
  if (!price || summary.output_tokens == 0 || hours <= 0) return std::nullopt;
  double spent = *price * summary.gpu_hours;
  // That price is the mean over the GPUs at the start, and a planner changes the mix.
  for (const Role& role : prediction.setup.roles) {
    if (prediction.record.scaling.empty()) break;
    const double more_hours = worker_seconds(role, prediction.record) / 3600 - role.workers * hours;
    spent += more_hours * role.gpus_per_worker * (role.dollars_per_gpu_hour - *price);
  }
  return Cost{spent / hours, 1e6 * spent / (summary.input_tokens + summary.output_tokens),
              1e6 * spent / summary.output_tokens};
}

void add_limits_verdict(Page& page, const Prediction& prediction) {
  std::vector<std::string> held;
  std::vector<std::string> missed;
  for (const Reached& reached : check_limits(prediction))
    (reached.holds() ? held : missed).push_back(reached.describe());
  if (!missed.empty())
    page.headline(fmt::format("Misses: {}.", fmt::join(missed, ", ")), Page::Style::kAlert);
  if (!held.empty()) page.headline(fmt::format("Holds: {}.", fmt::join(held, ", ")));
}

void add_cost(Page& page, const Prediction& prediction) {
  if (const std::optional<Cost> cost = cost_of(prediction)) page.entry("Cost", cost->describe());
}

}  // namespace servecast::report
