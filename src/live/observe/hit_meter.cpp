#include "live/observe/hit_meter.h"

#include <fmt/format.h>

#include <array>
#include <utility>
#include <vector>

#include "live/prometheus/text.h"

namespace servecast::live::observe {
namespace {

using Counters = std::map<std::string_view, double>;

/// Two counters that give a `Reuse`.
struct Ratio {
  std::string_view part;
  std::string_view prompt;
  bool part_is_computed = false;
};

// A page's first that it has counts. For recent requests the second goes ahead of the first.
constexpr auto kRatios = std::to_array<Ratio>({
    {"vllm:prefix_cache_hits_total", "vllm:prefix_cache_queries_total"},
    {"vllm:request_prefill_kv_computed_tokens_sum", "vllm:request_prompt_tokens_sum", true},
    {"sglang:cached_tokens_total", "sglang:prompt_tokens_total"},
    {"dynamo_component_thompson_kve_cached_tokens_total",
     "dynamo_component_thompson_kve_prompt_tokens_total"},
    {"dynamo_frontend_cached_tokens_sum", "dynamo_frontend_input_sequence_tokens_sum"},
});

Counters counters_in(std::string_view page) {
  std::vector<std::string_view> names;
  for (const Ratio& ratio : kRatios) names.insert(names.end(), {ratio.part, ratio.prompt});
  const std::vector<Sample> samples = parse_samples(page, names);
  Counters counters;
  for (const std::string_view name : names)
    if (const std::optional<double> sum = sum_of(samples, name)) counters[name] = *sum;
  return counters;
}

/// A counter that is missing has not counted yet, and one that fell has restarted.
double gain_of(std::string_view name, const Counters& before, const Counters& after) {
  const double then = before.contains(name) ? before.at(name) : 0;
  const double now = after.contains(name) ? after.at(name) : 0;
  return now < then ? now : now - then;
}

std::optional<Reuse> first_gain(std::span<const Ratio> ratios, const Counters& before,
                                const Counters& after) {
  for (const Ratio& ratio : ratios) {
    if (!after.contains(ratio.prompt) || (ratio.part_is_computed && !after.contains(ratio.part)))
      continue;
    const double prompt = gain_of(ratio.prompt, before, after);
    const double part = gain_of(ratio.part, before, after);
    return Reuse{ratio.part_is_computed ? prompt - part : part, prompt};
  }
  return std::nullopt;
}

http::Url page_url(http::Url url) {
  if (url.path.empty()) url.path = "/metrics";
  return url;
}

}  // namespace

HitMeter::HitMeter(Loop& loop, std::span<const http::Url> urls, Duration window,
                   std::function<void(const std::string&)> warn)
    : loop_(loop), window_(window), warn_(std::move(warn)) {
  for (const http::Url& url : urls) pages_.emplace_back(loop, page_url(url));
}

void HitMeter::poll() {
  for (Page& page : pages_) {
    if (std::exchange(page.is_being_read, true)) continue;
    ++being_read_;
    page.client.fetch({.timeout = std::chrono::seconds(3)},
                      [this, &page](const http::Reply& reply) {
                        page.is_being_read = false;
                        read(page, reply);
                        if (--being_read_ == 0 && is_waited_for_) loop_.stop();
                      });
  }
}

void HitMeter::poll_and_wait() {
  wait();
  poll();
  wait();
}

void HitMeter::wait() {
  is_waited_for_ = true;
  while (being_read_ > 0) loop_.run();
  is_waited_for_ = false;
}

Reuse HitMeter::recent() const {
  Reuse sum;
  for (const auto& [at, gain] : gains_)
    if (at + window_ >= loop_.now()) sum += gain;
  return sum;
}

void HitMeter::read(Page& page, const http::Reply& reply) {
  if (reply.status != 200) {
    complain(page, reply.status == 0 ? reply.error : fmt::format("status {}", reply.status));
    return;
  }
  const Counters now = counters_in(reply.body);
  const Counters before = std::exchange(page.counters, now);
  const bool had_baseline = std::exchange(page.has_baseline, true);
  const std::optional<Reuse> lookups = first_gain(kRatios, before, now);
  if (!lookups) {
    complain(page, "it has no counters of cached tokens yet");
    return;
  }
  page.is_useless = false;
  has_counters_ = true;
  if (!had_baseline) return;
  lookups_ += *lookups;
  const Reuse ended = first_gain(std::span(kRatios).subspan(1), before, now).value_or(*lookups);
  if (ended.prompt > 0) gains_.emplace_back(loop_.now(), ended);
  while (!gains_.empty() && gains_.front().first + window_ < loop_.now()) gains_.pop_front();
}

void HitMeter::complain(Page& page, std::string_view why) {
  if (!std::exchange(page.is_useless, true))
    warn_(fmt::format("no hit rate from {}: {}", page.client.url().text(), why));
}

}  // namespace servecast::live::observe
