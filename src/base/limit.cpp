#include "base/limit.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "base/distribution.h"
#include "base/error.h"
#include "base/spelling.h"

namespace servecast {
namespace {

using Latency = Limit::Latency;

constexpr double kMaxBoundMs = 1e12;

struct Spelling {
  std::string_view text;
  Latency latency;
};

// The first four are in the order of the enum. The rest are AISimulate's and AIPerf's names.
constexpr auto kLatencies = std::to_array<Spelling>({
    {"ttft", Latency::kTtft},
    {"tpot", Latency::kTpot},
    {"itl", Latency::kItl},
    {"e2e", Latency::kE2e},
    {"e2e_latency", Latency::kE2e},
    {"request_latency", Latency::kE2e},
    {"time_to_first_token", Latency::kTtft},
});

/// Takes a number off the front of `text`.
std::optional<double> take_number(std::string_view& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

std::optional<double> percentile_of(std::string_view word) {
  if (word == "mean" || word == "avg") return Limit::kMean;
  if (word == "median") return 50;
  if (word == "max") return Limit::kMax;
  if (!word.starts_with('p')) return std::nullopt;
  word.remove_prefix(1);
  const std::optional<double> percentile = take_number(word);
  return word.empty() && percentile > 0 && percentile <= 100 ? percentile : std::nullopt;
}

std::optional<double> milliseconds_of(std::string_view text, std::string_view default_unit) {
  const std::optional<double> number = take_number(text);
  const std::string_view unit = text.empty() ? default_unit : text;
  if (!number || (unit != "ms" && unit != "s" && unit != "min")) return std::nullopt;
  const double seconds = unit == "min" ? 60 : 1;
  const double ms = unit == "ms" ? *number : *number * seconds * 1000;
  return ms > 0 && ms <= kMaxBoundMs ? std::optional(ms) : std::nullopt;
}

std::string statistic(const Limit& limit) {
  if (limit.is_mean()) return "mean";
  return limit.percentile == Limit::kMax ? "max" : fmt::format("p{}", limit.percentile);
}

/// Gaps between tokens are too many to keep, so only these statistics of them are known.
bool is_kept_for_gaps(const Limit& limit) {
  return limit.is_mean() || limit.percentile == Limit::kMax ||
         std::ranges::count(kPercentiles, limit.percentile) > 0;
}

}  // namespace

std::string Limit::name() const {
  constexpr std::array kNames = {"TTFT", "TPOT", "ITL", "end-to-end time"};
  return fmt::format("{} {}", statistic(*this), kNames.at(static_cast<std::size_t>(latency)));
}

std::string Limit::text() const {
  return fmt::format("{}_{}<{}ms", statistic(*this),
                     kLatencies.at(static_cast<std::size_t>(latency)).text, bound_ms);
}

Limit parse_limit(std::string_view text, std::string_view where) {
  const auto refusal = [&](std::string_view remedy) {
    return Error(Error::Kind::kUsage,
                 fmt::format("{}: cannot read \"{}\"; {}", where, printable(text), remedy));
  };
  std::string plain = lower_case(text);
  std::erase(plain, ' ');
  const std::size_t less = plain.find('<');
  const std::size_t joint = plain.find('_');
  if (less == std::string::npos || joint > less)
    throw refusal("write a limit such as 'p99_ttft<2s', in quotes so that the shell keeps the <");

  std::string_view name = std::string_view(plain).substr(joint + 1, less - joint - 1);
  std::string_view bound = std::string_view(plain).substr(less + 1);
  const bool is_in_ms = name.ends_with("_ms");
  if (is_in_ms) name.remove_suffix(3);
  if (bound.starts_with('=')) bound.remove_prefix(1);

  const std::optional<double> percentile = percentile_of(std::string_view(plain).substr(0, joint));
  const auto* latency = std::ranges::find(kLatencies, name, &Spelling::text);
  const std::optional<double> bound_ms = milliseconds_of(bound, is_in_ms ? "ms" : "");
  if (!percentile) throw refusal("start with mean, median, max or a percentile such as p99");
  if (latency == kLatencies.end()) throw refusal("the latencies are ttft, tpot, itl and e2e");
  if (!bound_ms) throw refusal("end with a time above 0 and its unit, such as 2s or 30ms");
  const Limit limit{latency->latency, *percentile, *bound_ms};
  if (limit.latency == Latency::kItl && !is_kept_for_gaps(limit))
    throw refusal("itl takes mean, p50, p75, p90, p95, p99 or max");
  return limit;
}

}  // namespace servecast
