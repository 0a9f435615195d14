#include "study/mix.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace servecast::study {
namespace {

using workload::Lengths;

Lengths::Shape shape_of(config::DistributionType type) {
  switch (type) {
    case config::DistributionType::kLognormal:
      return Lengths::Shape::kLognormal;
    case config::DistributionType::kNormal:
      return Lengths::Shape::kNormal;
    case config::DistributionType::kExponential:
      return Lengths::Shape::kExponential;
    case config::DistributionType::kUniform:
      break;
  }
  return Lengths::Shape::kUniform;
}

Lengths lengths_of(Tokens mean, const std::optional<config::Distribution>& distribution) {
  if (!distribution) return Lengths::fixed(mean);
  const bool is_exponential = distribution->type == config::DistributionType::kExponential;
  const double stddev = is_exponential ? mean : distribution->stddev;
  const auto far_out = static_cast<Tokens>(std::min<double>(mean + 10 * stddev, kMaxRequestTokens));
  return {shape_of(distribution->type), mean, stddev, distribution->min,
          distribution->max.value_or(far_out)};
}

}  // namespace

workload::Mix make_mix(const config::Traffic& traffic) {
  const config::Source& source = traffic.source;
  const Lengths input = lengths_of(source.mean_input(), source.input_distribution);
  const Lengths output = lengths_of(source.mean_output(), source.output_distribution);
  workload::Mix mix{.seed = static_cast<std::uint64_t>(source.seed)};
  for (const config::RequestClass& named : traffic.classes)
    mix.classes.push_back(
        {named.name, named.weight, named.priority,
         named.input_tokens ? lengths_of(*named.input_tokens, named.input_distribution) : input,
         named.output_tokens ? lengths_of(*named.output_tokens, named.output_distribution)
                             : output});
  if (mix.classes.empty() && (source.input_distribution || source.output_distribution))
    mix.classes.push_back({.input = input, .output = output});
  return mix;
}

std::string describe_lengths(const config::Traffic& traffic, std::string_view between) {
  const workload::Mix mix = make_mix(traffic);
  if (mix.classes.empty())
    return fmt::format("{} tokens in{} {} out", fmt::group_digits(traffic.source.mean_input()),
                       between, fmt::group_digits(traffic.source.mean_output()));
  double weight = 0;
  double input = 0;
  double output = 0;
  for (const workload::Mix::Class& one : mix.classes) {
    weight += one.weight;
    input += one.weight * one.input.mean;
    output += one.weight * one.output.mean;
  }
  return fmt::format(
      "{} tokens in{} {} out on average{}", fmt::group_digits(std::llround(input / weight)),
      between, fmt::group_digits(std::llround(output / weight)),
      mix.classes.size() > 1 ? fmt::format(", in {} classes", mix.classes.size()) : "");
}

}  // namespace servecast::study
