#include "live/route/worker_page.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstdlib>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "live/prometheus/text.h"

namespace servecast::live::route {
namespace {

constexpr auto kWantedSeries = std::to_array<std::string_view>(
    {"vllm:num_requests_running", "vllm:num_requests_waiting", "vllm:kv_cache_usage_perc",
     "vllm:gpu_cache_usage_perc", "vllm:cache_config_info", "vllm:prefix_cache_hits_total",
     "vllm:prefix_cache_queries_total", "sglang:num_running_reqs", "sglang:num_queue_reqs",
     "sglang:token_usage", "sglang:max_total_num_tokens", "sglang:cache_hit_rate"});

/// More than any worker has of anything, and safe to convert.
constexpr double kMostOnPage = 1e12;

std::optional<double> mean_of(std::span<const Sample> samples, std::string_view name) {
  const std::optional<double> sum = sum_of(samples, name);
  if (!sum) return std::nullopt;
  return std::clamp(*sum / std::ranges::count(samples, name, &Sample::name), 0.0, 1.0);
}

double label_number(const Sample& sample, std::string_view key) {
  return std::strtod(std::string(sample.label(key).value_or("")).c_str(), nullptr);
}

/// SGLang repeats a gauge for each GPU of a rank, and beside a total for each priority.
std::vector<Sample> without_repeats(std::vector<Sample> samples) {
  std::set<std::pair<std::string, std::string>> seen;
  std::vector<Sample> kept;
  for (Sample& sample : samples)
    if (!sample.name.starts_with("sglang:") ||
        (sample.label("priority").value_or("").empty() &&
         seen.emplace(sample.name, sample.label("dp_rank").value_or("")).second))
      kept.push_back(std::move(sample));
  return kept;
}

/// Each engine has a sample. Its `kv_cache_size_tokens` is its own, and is right for hybrid models
/// too, but older versions lack it; its `num_gpu_blocks` is the sum over all engines.
double vllm_kv_tokens(std::span<const Sample> samples) {
  double stated = 0;
  double in_blocks = 0;
  for (const Sample& sample : samples) {
    if (sample.name != "vllm:cache_config_info") continue;
    stated += label_number(sample, "kv_cache_size_tokens");
    in_blocks = label_number(sample, "num_gpu_blocks") * label_number(sample, "block_size");
  }
  return stated > 0 ? stated : in_blocks;
}

}  // namespace

WorkerPage read_worker_page(std::string_view text, int ranks) {
  const std::vector<Sample> samples = without_repeats(parse_samples(text, kWantedSeries));
  const auto sum = [&](std::string_view name) { return sum_of(samples, name).value_or(0); };
  const auto share = [&](double total) {
    return std::llround(std::clamp(total / ranks, 0.0, kMostOnPage));
  };
  WorkerPage page{.hit_rate = mean_of(samples, "sglang:cache_hit_rate")};
  for (const char* name :
       {"vllm:gpu_cache_usage_perc", "vllm:kv_cache_usage_perc", "sglang:token_usage"})
    if (const std::optional<double> usage = mean_of(samples, name))
      page.load = {*usage, share(sum("vllm:num_requests_running") + sum("sglang:num_running_reqs")),
                   share(sum("vllm:num_requests_waiting") + sum("sglang:num_queue_reqs"))};
  const double tokens = sum("sglang:max_total_num_tokens") + vllm_kv_tokens(samples);
  if (tokens >= 1) page.kv_tokens = share(tokens);
  const double queried = std::min(sum("vllm:prefix_cache_queries_total"), DBL_MAX);
  if (queried > 0)
    page.hit_rate = std::clamp(sum("vllm:prefix_cache_hits_total") / queried, 0.0, 1.0);
  return page;
}

}  // namespace servecast::live::route
