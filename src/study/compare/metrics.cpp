#include "study/compare/metrics.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/distribution.h"
#include "base/error.h"
#include "report/figures.h"
#include "report/limits.h"

namespace servecast::study {
namespace {

using enum Metric::Unit;
using enum Metric::Group;
using enum Metric::Better;

constexpr std::string_view kReused = "first_admission_prefix_cache_reused_ratio";

constexpr auto kMetrics = std::to_array<Metric>({
    {"mean_ttft_ms", "mean TTFT", kMs, kLatency, kLower, "mean TTFT"},
    {"p99_ttft_ms", "p99 TTFT", kMs, kLatency, kLower, "p99 TTFT"},
    {"mean_tpot_ms", "mean TPOT", kMs, kLatency, kLower, "mean TPOT"},
    {"p99_tpot_ms", "p99 TPOT", kMs, kLatency, kLower},
    {"mean_e2e_latency_ms", "mean E2E", kMs, kLatency, kLower},
    {"p99_e2e_latency_ms", "p99 E2E", kMs, kLatency, kLower},
    {"mean_trajectory_e2e_latency_ms", "agent run", kMs, kLatency, kLower, "time per agent run"},
    {"completed_requests", "completed", kCount, kRate, kHigher},
    {"rejected_requests", "rejected", kCount, kRate, kLower},
    {"request_throughput_rps", "requests/s", kAmount, kRate, kHigher},
    {"output_throughput_tok_s", "tokens/s", kAmount, kRate, kHigher, "throughput"},
    {"goodput_output_throughput_tok_s", "goodput", kAmount, kRate, kHigher, "goodput"},
    {"gpus", "GPUs", kCount, kCost, kLower},
    {"output_throughput_per_gpu_tok_s", "tok/s/GPU", kAmount, kCost, kHigher},
    {"dollars_per_hour", "$/hour", kDollars, kCost, kLower},
    {"dollars_per_million_output_tokens", "$/M out", kDollars, kCost, kLower, "cost per token"},
    {kReused, "reuse", kShare, kReuse, kHigher},
    {"first_admission_gpu_reused_ratio", "from GPU", kShare, kReuse, kHigher},
    {"first_admission_host_reused_ratio", "from host", kShare, kReuse, kHigher},
    {"first_admission_storage_reused_ratio", "from disk", kShare, kReuse, kHigher},
});

std::optional<double> ratio(std::optional<double> amount, std::optional<double> per, double unit) {
  if (!amount || !per || *per <= 0) return std::nullopt;
  return *amount / *per * unit;
}

/// Each seed gives both variants the same arrivals, so the runs pair up: how far seeds move both
/// together says nothing of the change.
bool is_noise(double amount, const Figure& from, const Figure& to) {
  std::vector<double> changes = {amount};
  const std::size_t seeds = std::max(from.with_other_seeds.size(), to.with_other_seeds.size());
  for (std::size_t i = 0; i < seeds; ++i) {
    const auto sample = [i](const Figure& figure) {
      return i < figure.with_other_seeds.size() ? figure.with_other_seeds[i] : figure.value;
    };
    const std::optional<double> before = sample(from);
    const std::optional<double> after = sample(to);
    if (before && after) changes.push_back(*after - *before);
  }
  if (changes.size() == 1) return false;
  if (std::ranges::any_of(changes, [&](double one) { return one * amount <= 0; })) return true;
  const auto count = static_cast<double>(changes.size());
  const Distribution all = describe(changes);
  return std::abs(all.mean) < all.std * std::sqrt(count / (count - 1));
}

}  // namespace

std::string Metric::format(double value) const {
  if (unit == kMs) return report::time_span(value);
  if (unit == kShare) return value > 0 && value < 0.001 ? "<0.1%" : report::percent(value);
  if (unit == kCount && value == std::round(value)) return report::grouped(std::llround(value));
  return unit == kDollars ? report::dollars(value) : report::rounded(value);
}

std::span<const Metric> compared_metrics() { return kMetrics; }

std::size_t metric_index(std::string_view name) {
  const auto* metric = std::ranges::find(kMetrics, name, &Metric::name);
  ensure(metric != kMetrics.end(), "the metric is compared");
  return metric - kMetrics.begin();
}

std::optional<double> value_of(const Metric& metric, const config::Value& summary,
                               std::optional<double> gpus) {
  const auto number = [&](std::string_view name) {
    const config::Value* value = summary.find(name);
    return value ? value->as_number() : std::nullopt;
  };
  if (const auto value = number(metric.name)) return value;
  // Without a host tier, all reuse is the GPU's.
  if (metric.name == "first_admission_gpu_reused_ratio") return number(kReused);
  if (metric.group == kReuse) return number(kReused) ? std::optional(0.0) : std::nullopt;

  if (const auto scaled = number("mean_gpus")) gpus = scaled;
  if (const auto mean = ratio(number("gpu_hours"), number("duration_ms"), 3600e3); mean && !gpus)
    gpus = std::round(*mean);
  const std::optional<double> tokens_per_s = number("output_throughput_tok_s");
  if (metric.name == "gpus") return gpus;
  if (metric.name == "output_throughput_per_gpu_tok_s") return ratio(tokens_per_s, gpus, 1);
  return std::nullopt;
}

double Change::gain(const Metric& metric) const {
  if (is_within_noise) return 0;
  const double rise = share.value_or(1);
  return metric.better == kHigher ? rise : -rise;
}

std::optional<Change> change_between(const Figure& from, const Figure& to) {
  if (!from.value || !to.value) return std::nullopt;
  Change change{.share = 0.0, .amount = *to.value - *from.value};
  constexpr double kRounding = 1e-12;
  if (std::abs(change.amount) <= kRounding * std::abs(*from.value)) return Change{.share = 0.0};
  change.share = ratio(change.amount, from.value, 1);
  change.is_within_noise = is_noise(change.amount, from, to);
  return change;
}

}  // namespace servecast::study
