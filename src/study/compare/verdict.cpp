#include "study/compare/verdict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/spelling.h"

namespace servecast::study {
namespace {

constexpr std::size_t kShortName = 10;
constexpr std::size_t kMostNamed = 4;
constexpr double kLeastMentioned = 0.005;

std::string letters(std::size_t index) {
  return (index < 26 ? "" : letters(index / 26 - 1)) + static_cast<char>('A' + index % 26);
}

std::string listed(std::vector<std::string> parts) {
  if (parts.size() < 2) return parts.empty() ? "" : parts.front();
  const std::string last = parts.back();
  parts.pop_back();
  return fmt::format("{} and {}", fmt::join(parts, ", "), last);
}

/// `34% lower p99 TTFT`, `3.1 times the throughput`
std::string described(const Change& change, const Metric& metric) {
  if (!change.share) return fmt::format("some {}", metric.phrase);
  if (*change.share >= 1)
    return fmt::format("{:.1f} times the {}", 1 + *change.share, metric.phrase);
  const double percent = std::min(100 * std::abs(*change.share), 99.0);
  return fmt::format("{:.0f}% {} {}", std::max(percent, 1.0),
                     change.amount < 0 ? "lower" : "higher", metric.phrase);
}

bool serves_fewer(const Comparison& comparison, std::size_t variant) {
  const auto change = comparison.change(variant, metric_index("rejected_requests"));
  return change && change->amount > 0;
}

/// The variant that gains most in `metric`, if any does. Rejecting requests is no way to win.
std::optional<std::size_t> best_in(const Comparison& comparison, std::size_t metric) {
  std::optional<std::size_t> best;
  double best_gain = kLeastMentioned;
  for (std::size_t i = 0; i < comparison.variants.size(); ++i) {
    const auto change = comparison.change(i, metric);
    const double gain = change ? change->gain(compared_metrics()[metric]) : 0;
    if (gain <= best_gain || serves_fewer(comparison, i)) continue;
    best = i;
    best_gain = gain;
  }
  return best;
}

std::string gains_sentence(const Comparison& comparison) {
  if (comparison.gains_stop.value_or(comparison.baseline) == comparison.baseline) return "";
  const std::size_t stop = comparison.gains_stop.value_or(0);
  const std::string name = printable(comparison.variants[stop].name);
  if (std::ranges::all_of(std::span(comparison.variants).subspan(stop + 1),
                          [](const Variant& later) { return later.failure.has_value(); }))
    return fmt::format(" Gains go on up to {}.", name);
  return fmt::format(" Gains stop at {}: no later value is over {:g}% better.", name,
                     100 * kLeastGain);
}

std::string overload_sentence(const Comparison& comparison) {
  std::vector<std::string> names;
  for (const Variant& variant : comparison.variants)
    if (variant.is_overloaded) names.push_back(printable(variant.name));
  if (names.empty()) return "";
  if (names.size() == comparison.variants.size()) return " All are overloaded.";
  if (names.size() > kMostNamed) return fmt::format(" {} are overloaded.", names.size());
  return fmt::format(" {} {} overloaded.", listed(names), names.size() > 1 ? "are" : "is");
}

std::string limits_sentence(const Comparison& comparison) {
  std::vector<std::string> meeting;
  std::size_t checked = 0;
  for (const Variant& variant : comparison.variants) {
    checked += variant.meets_limits ? 1 : 0;
    if (variant.meets_limits == true) meeting.push_back(printable(variant.name));
  }
  if (checked == 0) return "";
  if (meeting.empty()) return " None meets its limits.";
  if (meeting.size() == comparison.variants.size()) return " All meet their limits.";
  if (meeting.size() > kMostNamed) return fmt::format(" {} meet their limits.", meeting.size());
  return fmt::format(" Only {} {}.", listed(meeting),
                     meeting.size() > 1 ? "meet their limits" : "meets its limits");
}

std::string changes_sentence(const Comparison& comparison) {
  const std::vector<Variant>& variants = comparison.variants;
  const auto name = [&](std::size_t i) { return printable(variants[i].name); };
  std::vector<std::size_t> others;
  for (std::size_t i = comparison.baseline + 1; i < variants.size(); ++i)
    if (!variants[i].failure) others.push_back(i);
  const std::string baseline = name(comparison.baseline);
  if (others.empty()) return fmt::format("Only {} ran, so there is nothing to compare.", baseline);

  // Of one other variant, all that changes; of several, what each is best in.
  std::vector<std::vector<std::string>> findings(variants.size());
  const std::span<const Metric> metrics = compared_metrics();
  for (std::size_t m = 0; m < metrics.size(); ++m) {
    const auto variant = others.size() == 1 ? others.front() : best_in(comparison, m);
    if (metrics[m].phrase.empty() || !variant) continue;
    const auto change = comparison.change(*variant, m);
    if (change && std::abs(change->gain(metrics[m])) > kLeastMentioned)
      findings[*variant].push_back(described(*change, metrics[m]));
  }
  if (others.size() == 1 && serves_fewer(comparison, others.front()))
    findings[others.front()].insert(findings[others.front()].begin(), "more rejected requests");
  std::vector<std::string> clauses;
  for (const std::size_t i : others)
    if (!findings[i].empty()) clauses.push_back(name(i) + " has " + listed(findings[i]));

  const std::string_view margin = comparison.seeds > 1 ? ", beyond seed noise" : "";
  if (clauses.empty() && others.size() == 1)
    return fmt::format("{} and {} do not differ in TTFT, TPOT or throughput{}.", baseline,
                       name(others.front()), margin);
  if (clauses.empty())
    return fmt::format("No variant beats {} in TTFT, TPOT or throughput{}.", baseline, margin);
  return fmt::format("Against {}, {}.{}", baseline, fmt::join(clauses, "; "),
                     gains_sentence(comparison));
}

}  // namespace

std::vector<std::string> short_names(const Comparison& comparison) {
  std::vector<std::string> names;
  for (const auto member : {&Variant::name, &Variant::value}) {
    for (const Variant& variant : comparison.variants) names.push_back(printable(variant.*member));
    const auto fits = [](const std::string& name) {
      return !name.empty() && name.size() <= kShortName;
    };
    if (std::ranges::all_of(names, fits) &&
        std::set(names.begin(), names.end()).size() == names.size())
      return names;
    names.clear();
  }
  while (names.size() < comparison.variants.size()) names.push_back(letters(names.size()));
  return names;
}

std::string verdict(const Comparison& comparison) {
  return changes_sentence(comparison) + overload_sentence(comparison) + limits_sentence(comparison);
}

}  // namespace servecast::study
