#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/spelling.h"
#include "report/figures.h"
#include "study/profile/profile.h"

namespace servecast::study {
namespace {

using report::counted;
using report::grouped;
using report::Page;
using report::percent;
using report::rounded;

std::string whole(double value) { return grouped(std::llround(value)); }

std::string turn_count(double turns) {
  return turns == std::round(turns) ? whole(turns) : rounded(turns);
}

/// At most nine characters, for a cell.
std::string short_count(std::int64_t count) {
  return count < 1'000'000 ? grouped(count) : rounded(static_cast<double>(count) / 1e6) + " M";
}

std::string cache_size(std::int64_t tokens, const ProfileOptions& options) {
  if (options.kv_bytes_per_token == 0) return short_count(tokens) + " tokens";
  return report::byte_size(tokens * options.kv_bytes_per_token);
}

std::string verdict(const TraceProfile& profile) {
  const std::string lengths = fmt::format(
      "{} of {} tokens in and {} out on average", counted(profile.notes.requests, "request"),
      whole(profile.input_tokens.mean), whole(profile.output_tokens.mean));
  if (!profile.reuse) return lengths + ". The trace does not say how much of them repeats.";
  if (profile.reuse->needs.empty()) return lengths + ". No prompt repeats a block of another.";
  const TraceProfile::Reuse::Need& most = profile.reuse->needs.at(1);
  return fmt::format(
      "{}. An unlimited cache would serve {} of the prompt tokens; one of {} gets {}% of that.",
      lengths, percent(profile.reuse->ceiling), cache_size(most.cache_tokens, profile.options),
      most.percent_of_ceiling);
}

void add_spread(Page& page, std::string_view label, const Distribution& spread,
                std::string (*show)(double)) {
  if (spread.count == 0) return;
  page.row(label, std::array{show(spread.mean), show(spread.median()), show(spread.percentiles[2]),
                             show(spread.p99()), show(spread.max)});
}

void add_arrivals(Page& page, const TraceProfile& profile, const TraceProfile::Arrivals& arrivals) {
  const double rate = arrivals.requests_per_second;
  page.entry("Rate", fmt::format("{} requests, {} tokens in and {} out a second", rounded(rate),
                                 rounded(rate * profile.input_tokens.mean),
                                 rounded(rate * profile.output_tokens.mean)));
  std::string peaks;
  for (const auto& [window_s, peak] : arrivals.peaks)
    peaks += peaks.empty() ? fmt::format("{} requests a second over {} s", rounded(peak), window_s)
                           : fmt::format(", {} over {} s", rounded(peak), window_s);
  if (!peaks.empty()) page.entry("Peaks", peaks);
  page.entry(
      "Burstiness",
      fmt::format("the gaps between arrivals vary by {:.2f} times their mean; Poisson's by 1",
                  arrivals.gap_cv));
}

std::string sessions(const TraceProfile& profile) {
  std::string count = profile.turns.count == 0 ? "none" : grouped(profile.turns.count);
  if (profile.plays == 0) return count;
  return fmt::format("{} in {}; subagents and forks are {} of them", count,
                     counted(profile.plays, "play"), grouped(profile.spawned_sessions));
}

void add_curve(Page& page, const TraceProfile& profile, const TraceProfile::Reuse& reuse) {
  constexpr std::size_t kMostRows = 12;
  const std::int64_t token_bytes = profile.options.kv_bytes_per_token;
  const auto add_row = [&](std::string_view label, std::vector<std::string> cells,
                           std::string memory, Page::Style style) {
    if (token_bytes > 0) cells.insert(cells.begin() + 1, std::move(memory));
    page.row(label, cells, {}, style);
  };
  add_row("Cache size", {"tokens", "hit rate", "of ceiling"}, "memory", Page::Style::kFaint);
  for (const auto& [tokens, hit_rate] :
       std::span(reuse.curve).last(std::min(reuse.curve.size(), kMostRows)))
    add_row("", {short_count(tokens), percent(hit_rate), percent(hit_rate / reuse.ceiling)},
            report::byte_size(tokens * token_bytes), Page::Style::kPlain);
  page.gap();
  const std::string memory =
      token_bytes > 0 ? fmt::format("{} keeps {} a token.", printable(profile.options.model),
                                    report::byte_size(token_bytes))
                      : "Add --model to see the sizes in bytes.";
  const std::string_view order = profile.arrivals ? "in order of time" : "in the trace's order";
  page.entry("Basis",
             fmt::format("One LRU cache of {}-token blocks, and a request at a time, {}. Workers "
                         "with a cache each, and requests in flight, get less. {}",
                         profile.options.block_size, order, memory));
}

}  // namespace

void write_profile(const TraceProfile& profile, Page& page) {
  page.headline(verdict(profile));
  page.gap();
  for (const std::string& warning : profile.notes.warnings)
    page.entry("Warning", warning, Page::Style::kAlert);
  page.entry("Trace", workload::describe(profile.notes));
  if (profile.arrivals) add_arrivals(page, profile, *profile.arrivals);
  page.entry("Sessions", sessions(profile));
  page.gap();
  page.row("", std::to_array<std::string>({"mean", "p50", "p90", "p99", "max"}), {},
           Page::Style::kFaint);
  add_spread(page, "Tokens in", profile.input_tokens, whole);
  add_spread(page, "Tokens out", profile.output_tokens, whole);
  add_spread(page, "Turns", profile.turns, turn_count);
  add_spread(page, "Think time", profile.think_time_ms, report::time_span);
  if (!profile.reuse || profile.reuse->curve.empty()) return;
  page.gap();
  add_curve(page, profile, *profile.reuse);
}

}  // namespace servecast::study
