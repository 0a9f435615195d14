#include "study/compare/compare.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "base/spelling.h"
#include "config/byte_size.h"
#include "report/figures.h"
#include "study/compare/variants.h"
#include "study/profile/reuse.h"
#include "study/runs/threads.h"
#include "study/saved_run.h"

namespace servecast::study {
namespace {

using config::Value;

/// The same for every variant, so that their runs pair up; and none that a user would pick.
constexpr std::array<std::int64_t, 4> kOtherSeeds = {1'000'003, 2'000'003, 3'000'017, 4'000'037};

/// Sets every key that is called `seed`. Returns whether there was one.
bool set_seeds(Value& node, std::int64_t seed) {
  bool has_seed = false;
  for (Value& item : node.items) {
    if (item.key == "seed") {
      node.set("seed", Value::of_integer(seed));
      has_seed = true;
    } else {
      has_seed |= set_seeds(item, seed);
    }
  }
  return has_seed;
}

/// The scenario with each of the other seeds; none if it has no seed.
std::vector<Job> reseeded(const config::Scenario& scenario) {
  Value document = config::resolved_document(scenario);
  std::vector<Job> jobs;
  for (const std::int64_t seed : kOtherSeeds)
    if (set_seeds(document, seed)) jobs.push_back({config::read_scenario({document})});
  return jobs;
}

void warn(Variant& variant, const std::string& sentence) {
  if (std::ranges::find(variant.warnings, sentence) == variant.warnings.end())
    variant.warnings.push_back(sentence);
}

std::optional<Error> try_to_plan(Variant& variant, Planner& planner, const Progress& progress) try {
  if (variant.scenario) variant.plan = planner.plan(*variant.scenario, progress);
  return std::nullopt;
} catch (const Error& error) {
  if (error.kind() == Error::Kind::kInterrupted) throw;
  return error;
}

Error::Kind kind_of(const Outcome& failure) {
  return failure.status == Outcome::Status::kOutOfMemory ? Error::Kind::kResources
                                                         : Error::Kind::kRun;
}

/// Unless the user gave a number, within the `cpu_limit` of every variant.
int thread_count(int wanted, const std::vector<Variant>& variants) {
  if (wanted > 0) return wanted;
  int threads = available_threads();
  for (const Variant& variant : variants) {
    const int limit = variant.scenario ? with_cpu_limit({}, variant.scenario->written).threads : 0;
    if (limit > 0) threads = std::min(threads, limit);
  }
  return threads;
}

void read_figures(Variant& variant, const std::vector<Value>& other_seeds) {
  std::optional<double> gpus;
  if (variant.plan) gpus = variant.plan->setup.total_gpus();
  for (const Metric& metric : compared_metrics()) {
    Figure& figure = variant.figures.emplace_back();
    if (!variant.failure) figure.value = value_of(metric, variant.summary, gpus);
    if (!figure.value) continue;
    for (const Value& summary : other_seeds)
      figure.with_other_seeds.push_back(value_of(metric, summary, gpus));
  }
}

/// What a run reached if it misses its limit number `index`; infinite if that is by rejections.
std::optional<double> missed_at_ms(const Value& summary, std::size_t index) {
  const Value* limits = summary.find_path("slo");
  if (limits == nullptr || index >= limits->items.size()) return std::nullopt;
  const Value* holds = limits->items[index].find_path("holds");
  if (holds == nullptr || holds->as_bool() == true) return std::nullopt;
  const Value* reached = limits->items[index].find_path("reached_ms");
  return reached ? reached->number : std::numeric_limits<double>::infinity();
}

void read_limits(Variant& variant, const std::vector<Value>& other_seeds) {
  const Value* limits = variant.summary.find_path("slo");
  if (limits == nullptr || variant.failure) return;
  for (std::size_t i = 0; i < limits->items.size(); ++i) {
    std::vector<double> missed_ms;
    const auto check = [&](const Value& summary) {
      if (const std::optional<double> ms = missed_at_ms(summary, i)) missed_ms.push_back(*ms);
    };
    check(variant.summary);
    std::ranges::for_each(other_seeds, check);
    const Value* name = limits->items[i].find_path("limit");
    if (name == nullptr || missed_ms.empty()) continue;
    const double worst_ms = std::ranges::max(missed_ms);
    std::string how = std::isinf(worst_ms) ? "rejected" : report::time_span(worst_ms);
    if (!other_seeds.empty())
      how = fmt::format("with {} of {} seeds; at worst {}", missed_ms.size(),
                        1 + other_seeds.size(), how);
    variant.misses.push_back(fmt::format("{} ({})", name->text, how));
  }
  variant.meets_limits = variant.misses.empty();
}

/// `outcomes` are of its own run, unless that is saved, and then of the other seeds.
void take_outcomes(Variant& variant, std::span<const Outcome> outcomes) {
  if (!variant.is_saved && !outcomes.empty()) {
    if (outcomes.front().status != Outcome::Status::kDone)
      variant.failure = Error(kind_of(outcomes.front()), outcomes.front().error);
    variant.summary = read_summary_line(outcomes.front().summary);
    outcomes = outcomes.subspan(1);
  }
  if (const Value* why = variant.summary.find_path("diagnostic"))
    variant.failure = Error(Error::Kind::kRun, why->text);
  if (const Value* warnings = variant.summary.find("warnings"))
    for (const Value& warning : warnings->items) warn(variant, warning.text);
  std::vector<Value> other_seeds;
  for (const Outcome& outcome : outcomes) {
    other_seeds.push_back(read_summary_line(outcome.summary));
    if (outcome.status != Outcome::Status::kDone && !variant.failure)
      warn(variant, fmt::format("With another seed it failed: {}.", outcome.error));
  }
  read_figures(variant, other_seeds);
  read_limits(variant, other_seeds);
  const Value* overloaded = variant.summary.find_path("overloaded");
  variant.is_overloaded =
      !variant.failure && overloaded != nullptr && overloaded->as_bool() == true;
}

void run_variants(Comparison& comparison, Runner& runner) {
  std::vector<Job> jobs;
  std::vector<std::size_t> ends;
  for (const Variant& variant : comparison.variants) {
    if (variant.plan && variant.scenario) {
      if (!variant.is_saved) jobs.push_back({*variant.scenario});
      for (Job& job : reseeded(*variant.scenario)) {
        jobs.push_back(std::move(job));
        comparison.seeds = 1 + kOtherSeeds.size();
      }
    }
    ends.push_back(jobs.size());
  }
  std::vector<Outcome> outcomes;
  runner.run(jobs, outcomes);
  for (std::size_t i = 0, start = 0; i < ends.size(); start = ends[i++])
    take_outcomes(comparison.variants[i], std::span(outcomes).subspan(start, ends[i] - start));
}

bool differ_under(const Comparison& comparison, std::string_view section) {
  return std::ranges::any_of(comparison.differences, [&](const Difference& difference) {
    return difference.key.starts_with(section);
  });
}

void warn_of_slas(Comparison& comparison, const CompareInputs& inputs) {
  if (!inputs.sources.empty() && differ_under(comparison, "evaluation.sla."))
    comparison.warnings.emplace_back(
        "They do not have the same SLA, so their goodputs do not compare. Give all one with --set "
        "'evaluation.sla={ttft_ms: MS, itl_ms: MS}'.");
}

/// Nothing unless all variants have the same prompts, and some of those can be reused.
std::optional<double> ceiling_of(const Comparison& comparison) {
  const std::optional<Plan>& plan = comparison.variants[comparison.baseline].plan;
  if (!plan || differ_under(comparison, "traffic.source")) return std::nullopt;
  const auto ceiling = reuse_ceiling(plan->traffic.source, plan->pools.front().block_size);
  return ceiling > 0 ? ceiling : std::nullopt;
}

bool gains_on(const Variant& earlier, const Variant& later) {
  const std::span<const Metric> metrics = compared_metrics();
  for (std::size_t m = 0; m < metrics.size(); ++m) {
    const auto change = change_between(earlier.figures[m], later.figures[m]);
    if (!metrics[m].phrase.empty() && change && change->gain(metrics[m]) > kLeastGain) return true;
  }
  return false;
}

bool are_rising_amounts(const std::vector<Variant>& variants) {
  std::optional<double> last;
  for (const Variant& variant : variants) {
    std::optional<double> amount = config::plain_scalar(variant.value).as_number();
    if (!amount) amount = config::parse_bytes(variant.value);
    if (!amount || amount <= last) return false;
    last = amount;
  }
  return true;
}

/// More traffic gives more throughput, which is no gain.
std::optional<std::size_t> where_gains_stop(const Comparison& comparison) {
  const std::vector<Variant>& variants = comparison.variants;
  if (variants.size() < 3 || !are_rising_amounts(variants) || differ_under(comparison, "traffic."))
    return std::nullopt;
  for (std::size_t i = 0; i < variants.size(); ++i)
    if (!variants[i].failure &&
        std::ranges::none_of(std::span(variants).subspan(i + 1),
                             [&](const Variant& later) { return gains_on(variants[i], later); }))
      return i;
  return std::nullopt;
}

}  // namespace

void plan_again(Variant& variant, Planner& planner, const Progress& progress) {
  if (const std::optional<Error> error = try_to_plan(variant, planner, progress))
    warn(variant, fmt::format("It cannot be run again: {}.", error->what()));
}

Comparison compare(const CompareInputs& inputs, RunnerOptions options) {
  Comparison comparison = read_variants(inputs);
  std::vector<Variant>& variants = comparison.variants;
  options.threads = thread_count(options.threads, variants);
  Runner runner(std::move(options));
  for (Variant& variant : variants) {
    if (variant.is_saved) {
      plan_again(variant, runner.planner(), runner.options().progress);
    } else if (auto error = try_to_plan(variant, runner.planner(), runner.options().progress)) {
      variant.failure = std::move(error);
    }
    if (variant.plan) variant.warnings = variant.plan->setup.warnings;
  }
  run_variants(comparison, runner);

  const auto baseline =
      std::ranges::find_if(variants, [](const Variant& variant) { return !variant.failure; });
  if (const std::optional<Error>& failure = variants.front().failure;
      failure && baseline == variants.end())
    throw Error(failure->kind(), fmt::format("every variant failed; {}: {}",
                                             printable(variants.front().name), failure->what()));
  comparison.baseline = baseline - variants.begin();
  comparison.differences = find_differences(variants);
  comparison.reuse_ceiling = ceiling_of(comparison);
  comparison.gains_stop = where_gains_stop(comparison);
  warn_of_slas(comparison, inputs);
  return comparison;
}

}  // namespace servecast::study
