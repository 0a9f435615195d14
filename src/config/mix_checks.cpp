#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/spelling.h"
#include "config/field.h"

namespace servecast::config {
namespace {

/// A uniform distribution's mean follows from its bounds; the others' is `mean`.
void settle_lengths(const std::optional<Distribution>& distribution, Tokens& mean, bool is_given,
                    const std::string& where) {
  if (!distribution) return;
  if (distribution->min > distribution->max.value_or(kMaxRequestTokens))
    fail_usage("{} has a min above its max", where);
  if (distribution->type == DistributionType::kUniform) {
    if (!distribution->max) fail_usage("{} of type uniform needs a max", where);
    const Tokens middle = (distribution->min + *distribution->max) / 2;
    if (is_given && mean != middle)
      fail_usage("{} has a mean of {}, but the length beside it is {}; remove that length", where,
                 middle, mean);
    mean = middle;
  }
  if (mean < distribution->min || mean > distribution->max.value_or(mean))
    fail_usage("{} leaves out its mean, {} tokens; change min, max or the length", where, mean);
}

void settle_class(const Scenario& scenario, RequestClass& named, std::size_t index) {
  const auto where = [&](std::string_view key) {
    return where_in_list(scenario, "traffic.classes", index, key);
  };
  const std::vector<RequestClass>& classes = scenario.traffic.classes;
  if (&*std::ranges::find(classes, named.name, &RequestClass::name) != &named)
    fail_usage("{} is {}, as is an earlier one", where("name"), printable(named.name));
  const auto settle = [&](const std::optional<Distribution>& distribution,
                          std::optional<Tokens>& mean, Tokens of_source, std::string_view key) {
    if (!distribution) return;
    const bool is_given = mean.has_value();
    settle_lengths(distribution, mean.emplace(mean.value_or(of_source)), is_given, where(key));
  };
  const Source& source = scenario.traffic.source;
  settle(named.input_distribution, named.input_tokens, source.mean_input(), "input_distribution");
  settle(named.output_distribution, named.output_tokens, source.mean_output(),
         "output_distribution");
}

void check_rate_schedule(const Scenario& scenario) {
  constexpr std::string_view kKey = "traffic.load.rate_schedule";
  const std::vector<RatePoint>& points = scenario.traffic.load.rate_schedule;
  for (std::size_t i = 1; i < points.size(); ++i)
    if (points[i].at_seconds < points[i - 1].at_seconds)
      fail_usage("{} is before the point above it; list them in order of time",
                 where_in_list(scenario, kKey, i, "at_seconds"));
  if (!points.empty() && points.back().factor == 0)
    fail_usage("{} must be above 0, as the last factor holds until traffic.stop is reached",
               where_in_list(scenario, kKey, points.size() - 1, "factor"));
}

}  // namespace

void settle_mix(Scenario& scenario) {
  Source& source = scenario.traffic.source;
  const bool is_chat = source.type == SourceType::kSyntheticSession;
  const auto settle = [&](const std::optional<Distribution>& distribution, std::string_view key,
                          Tokens& mean, std::string_view mean_key) {
    if (distribution)
      settle_lengths(distribution, mean, scenario.given(fmt::format("traffic.source.{}", mean_key)),
                     scenario.where(fmt::format("traffic.source.{}", key)));
  };
  settle(source.input_distribution, "input_distribution",
         is_chat ? source.new_input_tokens_per_turn : source.input_tokens,
         is_chat ? "new_input_tokens_per_turn" : "input_tokens");
  settle(source.output_distribution, "output_distribution",
         is_chat ? source.output_tokens_per_turn : source.output_tokens,
         is_chat ? "output_tokens_per_turn" : "output_tokens");
  for (std::size_t i = 0; i < scenario.traffic.classes.size(); ++i)
    settle_class(scenario, scenario.traffic.classes[i], i);
  check_rate_schedule(scenario);
}

}  // namespace servecast::config
