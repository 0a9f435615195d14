#include "live/metrics/queries.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/spelling.h"

namespace servecast::live::metrics {
namespace {

using enum Formula::Kind;

/// SGLang's colons reach a Prometheus as underscores, unless it is configured as ours is.
std::vector<Field> with_underscores(std::vector<Field> all) {
  for (Field& field : all) {
    Formula formula = field.formulas.back();
    if (!formula.series.starts_with("sglang:")) continue;
    std::ranges::replace(formula.series, ':', '_');
    std::ranges::replace(formula.whole, ':', '_');
    field.formulas.push_back(formula);
  }
  return all;
}

std::vector<Field> make_fields() {
  const std::string front = "dynamo_frontend_";
  const std::string component = "dynamo_component_";
  const std::string thompson = "dynamo_component_thompson_";
  std::vector<Field> all;
  const auto add = [&](const std::string& name, Formula::Kind kind,
                       const std::vector<std::string>& choices, double number = 1) {
    all.push_back({name, {}});
    for (const std::string& series : choices) all.back().formulas.push_back({kind, series, number});
  };

  all.push_back(
      {"kv_efficiency",
       {{kShare, thompson + "kve_cached_tokens_total", 1, thompson + "kve_prompt_tokens_total"},
        {kShare, "vllm:prefix_cache_hits_total", 1, "vllm:prefix_cache_queries_total"},
        {kShare, "sglang:cached_tokens_total", 1, "sglang:prompt_tokens_total"}}});
  for (const auto& [name, series] : {std::pair("ttft", "time_to_first_token_seconds_bucket"),
                                     std::pair("itl", "inter_token_latency_seconds_bucket")})
    for (const int percentile : {50, 95, 99})
      add(fmt::format("{}_p{}", name, percentile), kQuantile,
          {front + series, fmt::format("vllm:{}", series), fmt::format("sglang:{}", series)},
          percentile / 100.0);
  add("requests_per_minute", kRate,
      {front + "requests_total", "vllm:request_success_total", "sglang:num_requests_total"}, 60);
  add("token_throughput", kRate,
      {front + "output_tokens_total", "vllm:generation_tokens_total",
       "sglang:generation_tokens_total"});
  add("inflight_requests_frontend", kTotal, {front + "inflight_requests"});
  add("inflight_requests_worker", kTotal, {component + "inflight_requests"});
  add("queued_requests", kTotal, {front + "queued_requests"});
  for (const char* what :
       {"cached_tokens", "prompt_tokens", "device_blocks", "host_blocks", "disk_blocks"})
    add(fmt::format("kve_{}_rate", what), kRate, {fmt::format("{}kve_{}_total", thompson, what)});
  add("kv_cache_usage_percent", kMean,
      {component + "kvstats_gpu_cache_usage_percent", component + "gpu_cache_usage_percent",
       "vllm:kv_cache_usage_perc", "sglang:token_usage"});
  add("kv_cache_hit_rate_dynamo", kMean,
      {component + "kvstats_gpu_prefix_cache_hit_rate", component + "kv_cache_hit_rate"});
  add("kv_cache_hit_rate_sglang", kMean, {"sglang:cache_hit_rate"});
  add("sglang_running_requests", kTotal, {"sglang:num_running_reqs"});
  add("sglang_queue_depth", kTotal, {"sglang:num_queue_reqs"});
  add("sglang_gen_throughput", kTotal, {"sglang:gen_throughput"});
  add("sglang_utilization", kMean, {"sglang:utilization"});
  add("thompson_routing_decisions_rate", kRate, {thompson + "routing_decisions_total"});
  add("thompson_requests_rate", kRate, {thompson + "requests_total"});
  return all;
}

/// With priorities, SGLang has a count of requests for each beside their total.
std::string selector(std::string_view series, std::string_view matchers) {
  return fmt::format("{}{{{}{}}}", series, series.ends_with("_reqs") ? R"(priority="",)" : "",
                     matchers);
}

/// Of each series. `increase` would extrapolate, and lose what was counted before the first sample
/// in the window, so it serves only where a counter was reset. A series that appears on a target
/// which was already scraped began at 0; of a new target, only what was seen counts.
std::string growth(std::string_view series, std::string_view matchers, Span window) {
  return fmt::format(
      "((last_over_time({0}[{1}]) - ({0} offset {1}"
      " or (0 * last_over_time({0}[{1}]) and on (job, instance) up offset {1} == 1)"
      " or min_over_time({0}[{1}]))"
      " unless (resets({0}[{1}]) > 0 or min_over_time({0}[{1}]) < {0} offset {1}))"
      " or increase({0}[{1}]))",
      selector(series, matchers), fmt::format("{}ms", window.count()));
}

/// Selects a series or more of each router and worker.
std::string any_server(std::string_view matchers) {
  return fmt::format(R"({{__name__=~"{}",{}}})",
                     "dynamo_(frontend|component)_requests_total|vllm:num_requests_running|sglang"
                     "[:_]num_running_reqs",
                     matchers);
}

}  // namespace

const std::vector<Field>& fields() {
  static const std::vector<Field> all = with_underscores(make_fields());
  return all;
}

std::string label_matcher(std::string_view text) {
  const std::string_view name = text.substr(0, text.find('='));
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.empty() || name == text || std::isdigit(name.front()) != 0 || name.starts_with("__") ||
      !std::ranges::all_of(name, is_letter))
    fail_usage("--label takes NAME=VALUE, such as cluster=blue, not {}", printable(text));
  std::string matcher = fmt::format("{}=\"", name);
  for (const unsigned char c : text.substr(name.size() + 1))
    matcher += is_letter(c) ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
  return matcher + '"';
}

std::string query_of(const Formula& formula, std::string_view matchers, const Windows& windows) {
  const Span length = windows.length;
  const std::string grown = growth(formula.series, matchers, length);
  if (formula.kind == kRate)
    return fmt::format("sum{} * {} / {}", grown, formula.number * 1000, length.count());
  // SGLang has no series of cached tokens before its first hit.
  if (formula.kind == kShare)
    return fmt::format("(sum{} or vector(0)) / sum{}", grown,
                       growth(formula.whole, matchers, length));
  if (formula.kind == kQuantile)
    return fmt::format("histogram_quantile({}, sum by (le) {})", formula.number, grown);
  const int looks = std::max(10, 1000 / windows.count);
  return fmt::format("avg_over_time({}({})[{}ms:{}ms])", formula.kind == kTotal ? "sum" : "avg",
                     selector(formula.series, matchers), length.count(),
                     std::max(length / looks, Span(1)).count());
}

std::string samples_query(std::string_view buckets, std::string_view matchers, Span window) {
  return "sum" + growth(buckets, fmt::format(R"(le="+Inf",{})", matchers), window);
}

std::string coverage_query(std::string_view matchers, Span window) {
  const Span step = std::max(window / 1000, Span(1));
  return fmt::format("count_over_time(count({})[{}ms:{}ms]) / {}", any_server(matchers),
                     window.count(), step.count(), window / step);
}

std::string oldest_scrape_query(std::string_view matchers) {
  return fmt::format("min(timestamp(up) and on (job, instance) {})", any_server(matchers));
}

}  // namespace servecast::live::metrics
