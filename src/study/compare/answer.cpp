#include "study/compare/answer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/spelling.h"
#include "report/figures.h"
#include "study/compare/verdict.h"
#include "study/value_json.h"

namespace servecast::study {
namespace {

using report::Page;
using Cells = std::vector<std::string>;
using enum Metric::Group;

constexpr std::size_t kMostKeys = 12;
constexpr double kRoundsToDouble = 0.9995;

/// Sentences from a saved run are a file's text, in which nothing was escaped for us.
std::string without_controls(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return (letter < ' ' && letter != '\n') || letter == 0x7f; },
      '?');
  return text;
}

std::string change_cell(const std::optional<Change>& change, const Metric& metric) {
  if (!change) return "";
  if (change->amount == 0) return "same";
  std::string text = "from 0";
  if (metric.unit == Metric::Unit::kShare) {
    text = fmt::format("{:+.1f} pt", 100 * change->amount);
  } else if (change->share) {
    text = *change->share >= kRoundsToDouble ? "x" + report::rounded(1 + *change->share)
                                             : fmt::format("{:+.1f}%", 100 * *change->share);
  }
  return change->is_within_noise ? "~" + text : text;
}

std::string short_key(std::string_view key) {
  for (const std::string_view start : {"engine.", "workers.", "aggregated."})
    if (key.starts_with(start)) key.remove_prefix(start.size());
  return printable(key);
}

std::string layout_of(const report::Setup& setup) {
  Cells pools;
  for (const report::Role& role : setup.roles)
    pools.push_back(fmt::format(
        "{} at {}", report::counted(role.workers, fmt::format("{} worker", role.name())),
        role.layout));
  return fmt::to_string(fmt::join(pools, " and "));
}

class Answer {
 public:
  Answer(const Comparison& comparison, Page& page)
      : comparison_(comparison),
        variants_(comparison.variants),
        page_(page),
        names_(short_names(comparison)) {}

  void write() {
    page_.headline(verdict(comparison_));
    page_.gap();
    write_legend();
    write_problems();
    page_.gap();
    if (variants_.size() == 2 && !variants_[0].failure && !variants_[1].failure) {
      write_side_by_side();
    } else {
      for (const Metric::Group group : {kLatency, kRate, kCost, kReuse}) write_rows(group);
    }
    write_differences();
    page_.gap();
    write_background();
  }

 private:
  void write_legend() {
    for (std::size_t i = 0; i < variants_.size(); ++i) {
      const std::string name = printable(variants_[i].name);
      if (names_[i] != name && names_[i] != printable(variants_[i].value))
        page_.entry(names_[i], name);
    }
  }

  /// Each sentence once, after the variants that it is about unless that is all of them.
  void write_sentences(std::string_view label, Page::Style style, const auto& sentences_of) {
    std::vector<std::pair<std::string, Cells>> found;
    for (std::size_t i = 0; i < variants_.size(); ++i) {
      for (const std::string& sentence : sentences_of(variants_[i])) {
        auto same = std::ranges::find(found, sentence, &std::pair<std::string, Cells>::first);
        (same == found.end() ? found.emplace_back(sentence, Cells{}) : *same)
            .second.push_back(names_[i]);
      }
    }
    for (const auto& [sentence, names] : found) {
      const std::string about =
          names.size() == variants_.size() ? "" : fmt::format("{}: ", fmt::join(names, ", "));
      page_.entry(std::exchange(label, ""), about + without_controls(sentence), style);
    }
  }

  void write_problems() {
    for (const std::string& warning : comparison_.warnings)
      page_.entry("Warning", without_controls(warning), Page::Style::kAlert);
    write_sentences("Failed", Page::Style::kAlert, [](const Variant& variant) {
      return variant.failure ? Cells{variant.failure->what()} : Cells{};
    });
    write_sentences("Misses", Page::Style::kAlert,
                    [](const Variant& variant) { return variant.misses; });
    write_sentences("Warning", Page::Style::kAlert, [](const Variant& variant) {
      return variant.failure ? Cells{} : variant.warnings;
    });
  }

  bool is_ever_above_zero(std::size_t metric) const {
    return std::ranges::any_of(variants_, [&](const Variant& variant) {
      return variant.figures[metric].value.value_or(0) > 0;
    });
  }

  /// Those of `group` that say something.
  std::vector<std::size_t> shown(Metric::Group group) const {
    const bool has_tiers = is_ever_above_zero(metric_index("first_admission_host_reused_ratio")) ||
                           is_ever_above_zero(metric_index("first_admission_storage_reused_ratio"));
    std::vector<std::size_t> metrics;
    for (std::size_t m = 0; m < metrics_.size(); ++m)
      if (metrics_[m].group == group && is_ever_above_zero(m) &&
          (has_tiers || metrics_[m].name != "first_admission_gpu_reused_ratio"))
        metrics.push_back(m);
    return metrics;
  }

  std::string value_cell(std::size_t variant, std::size_t metric) const {
    const std::optional<double> value = variants_[variant].figures[metric].value;
    return value ? metrics_[metric].format(*value) : "-";
  }

  void write_side_by_side() {
    page_.row("", Cells{names_[0], names_[1], "change"}, "", Page::Style::kFaint);
    for (const Metric::Group group : {kLatency, kRate, kCost, kReuse}) {
      for (const std::size_t m : shown(group)) {
        const std::optional<Change> change = comparison_.change(1, m);
        page_.row(metrics_[m].label,
                  Cells{value_cell(0, m), value_cell(1, m), change_cell(change, metrics_[m])},
                  change && change->is_within_noise ? "within seed noise" : "");
      }
    }
    page_.gap();
  }

  void write_rows(Metric::Group group) {
    const std::vector<std::size_t> metrics = shown(group);
    if (metrics.empty()) return;
    Cells labels;
    for (const std::size_t m : metrics) labels.emplace_back(metrics_[m].label);
    page_.row("", labels, "", Page::Style::kFaint);
    for (std::size_t i = 0; i < variants_.size(); ++i) {
      if (variants_[i].failure) {
        page_.row(names_[i], Cells{"failed"}, "", Page::Style::kAlert);
        continue;
      }
      Cells values;
      Cells changes;
      for (const std::size_t m : metrics) {
        values.push_back(value_cell(i, m));
        changes.push_back(change_cell(comparison_.change(i, m), metrics_[m]));
      }
      page_.row(names_[i], values);
      if (std::ranges::count(changes, "same") < std::ssize(changes) && i != comparison_.baseline)
        page_.row("", changes, "", Page::Style::kFaint);
    }
    page_.gap();
  }

  void write_differences() {
    const std::vector<Difference>& differences = comparison_.differences;
    if (differences.empty() &&
        std::ranges::count_if(variants_, [](const Variant& one) { return !one.failure; }) > 1)
      page_.entry("Differ in", "no key: the configurations resolve to the same run");
    const bool modes_differ = std::ranges::count(differences, "engine.mode", &Difference::key) > 0;
    if (modes_differ)
      write_sentences("Layout", Page::Style::kStrong, [](const Variant& variant) {
        return variant.plan ? Cells{layout_of(variant.plan->setup)} : Cells{};
      });
    std::string_view label = "Differ in";
    std::size_t written = 0;
    for (const Difference& difference : differences) {
      // Each mode has its own pools, so all their keys would be listed.
      if (written == kMostKeys || (modes_differ && difference.key.starts_with("engine.workers.")))
        continue;
      ++written;
      Cells values;
      for (const config::Value& value : difference.values) {
        const std::string text = value.is_scalar() ? value.text : to_json(value);
        values.push_back(value.is_null() ? "-" : printable(text));
      }
      page_.entry(std::exchange(label, ""),
                  fmt::format("{}: {}", short_key(difference.key), fmt::join(values, " | ")));
    }
    if (differences.size() > written)
      page_.entry(
          "", fmt::format("and {} more, which --format json lists", differences.size() - written));
  }

  void write_background() {
    const auto of_plan = [](auto part) {
      return [part](const Variant& variant) {
        return variant.plan ? Cells{part(variant.plan->setup)} : Cells{};
      };
    };
    write_sentences("Traffic", Page::Style::kStrong,
                    of_plan([](const report::Setup& setup) { return setup.traffic; }));
    if (const std::optional<double> ceiling = comparison_.reuse_ceiling)
      page_.entry("Ceiling", fmt::format("One unlimited cache would serve {} of prompt tokens.",
                                         report::percent(*ceiling)));
    page_.entry(
        "Noise",
        comparison_.seeds > 1
            ? fmt::format("Each ran with {} more seeds. ~ marks a change that one of them "
                          "undoes, or whose mean over the seeds is below its own deviation.",
                          comparison_.seeds - 1)
            : "Nothing was run with another seed, so no change is marked as noise. This "
              "says nothing of other traffic of the same kind.");
    write_sentences("Timing", Page::Style::kStrong,
                    of_plan([](const report::Setup& setup) { return setup.trust.sentence; }));
  }

  const Comparison& comparison_;
  const std::vector<Variant>& variants_;
  Page& page_;
  Cells names_;
  std::span<const Metric> metrics_ = compared_metrics();
};

}  // namespace

void write_answer(const Comparison& comparison, Page& page) { Answer(comparison, page).write(); }

}  // namespace servecast::study
