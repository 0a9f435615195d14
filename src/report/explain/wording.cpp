#include "report/explain/wording.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "report/figures.h"
#include "report/fleet.h"

namespace servecast::report {
namespace {

/// A cause gets a row if it is this much of some tail.
constexpr double kLeastShare = 0.005;
constexpr std::size_t kMostWorkers = 3;
constexpr std::size_t kEntryColumns = 84;

std::string span_or_dash(std::optional<double> ms) { return ms ? time_span(*ms) : "-"; }

void add_causes(Page& page, const Explanation& explanation) {
  const auto cells = [&](const auto& cell_of) {
    std::vector<std::string> row;
    row.reserve(explanation.tails.size());
    for (const Tail& tail : explanation.tails) row.emplace_back(cell_of(tail));
    return row;
  };
  const Tail& focus = explanation.focus();
  page.row("Slowest 1% by", cells([](const Tail& tail) { return names_of(tail.latency).label; }),
           "", Page::Style::kFaint);
  page.row("mean", cells([](const Tail& tail) { return time_span(tail.mean_ms); }));
  auto names = kCauses;
  std::ranges::stable_sort(names, std::greater{},
                           [&](const CauseName& name) { return focus.part(name.cause).share; });
  for (const CauseName& name : names) {
    const auto counts = [&](const Tail& tail) {
      return tail.part(name.cause).share >= kLeastShare;
    };
    if (std::ranges::none_of(explanation.tails, counts)) continue;
    page.row(name.label, cells([&](const Tail& tail) {
               return counts(tail) ? percent(tail.part(name.cause).share) : "-";
             }));
  }
}

std::string when(const Tail& tail, const RunRecord& record) {
  const std::string traffic = time_span(to_ms(record.requests.back().arrival));
  const std::string who =
      tail.requests == 1
          ? "It"
          : fmt::format("{} of the {}", grouped(tail.requests_then), grouped(tail.requests));
  const std::string from = time_span(tail.from_ms);
  const std::string to = time_span(tail.to_ms);
  return fmt::format("{} came {}, in {} of traffic.", who,
                     from == to ? "at " + from : fmt::format("between {} and {}", from, to),
                     traffic);
}

std::string if_slowed(const Tail::Worker& worker) {
  return worker.slowdown > 1 ? fmt::format(" (slowed {:g}x by a fault)", worker.slowdown) : "";
}

std::string where(const Tail& tail, const Role& role, const RunRecord& record) {
  const std::int64_t workers = role.workers + summarize_scaling(role, record).added;
  const std::string noun =
      role.kind == Role::Kind::kAggregated ? "worker" : fmt::format("{} worker", role.name());
  if (workers == 1) return fmt::format("On the only {}{}.", noun, if_slowed(tail.workers.front()));
  std::vector<std::string> counts;
  for (const Tail::Worker& worker : tail.workers)
    if (counts.size() < kMostWorkers)
      counts.push_back(fmt::format("{} on worker {}{}", grouped(worker.requests), worker.index,
                                   if_slowed(worker)));
  return fmt::format("On {} of {}: {}{}.", tail.workers.size(), counted(workers, noun),
                     fmt::join(counts, ", "),
                     tail.workers.size() > kMostWorkers ? ", and so on" : "");
}

void add_circumstances(Page& page, const Prediction& prediction, const Tail& tail) {
  page.entry("When", when(tail, prediction.record));
  page.entry("Where", where(tail, prediction.setup.roles.at(tail.pool), prediction.record));
  const Summary& summary = prediction.summary;
  const std::int64_t usual = summary.input_tokens / summary.completed;
  if (2 * tail.mean_prompt_tokens >= 3 * usual) {
    page.entry("Prompts", fmt::format("Long: {} tokens on average, against {} for all requests.",
                                      grouped(tail.mean_prompt_tokens), grouped(usual)));
  }
  if (tail.causes.empty() || tail.causes.front().cause != Cause::kQueue) return;
  page.entry("Queue",
             tail.slotless_share >= 0.5
                 ? "Mostly for a slot: the rank ran as many requests as max_sequences lets it."
                 : "Mostly for a turn to compute, behind earlier requests.");
}

std::string against_limits(const Attained& attained) {
  if (attained.of_limits == 0) return "";
  if (attained.holds_limits()) return "holds the limits";
  return std::isinf(attained.of_limits) ? "misses a limit"
                                        : rounded(attained.of_limits) + " times a limit";
}

void add_figures(Page& page, std::string_view label, const Attained& attained,
                 const Explanation& explanation) {
  std::vector<std::string> cells;
  cells.reserve(explanation.tails.size() + 2);
  for (const Tail& tail : explanation.tails)
    cells.push_back(span_or_dash(attained.p99_of(tail.latency)));
  if (explanation.attained.sla_share) cells.push_back(percent(attained.sla_share.value_or(0)));
  const bool is_whole = attained.gpus == std::round(attained.gpus);
  cells.push_back(is_whole ? grouped(std::llround(attained.gpus))
                           : fmt::format("{:.1f}", attained.gpus));
  page.row(label, cells, against_limits(attained));
}

/// If it takes several lines, a shell still reads it as one.
std::string to_paste(const std::vector<std::string>& flags) {
  const std::string line = fmt::to_string(fmt::join(flags, " "));
  return line.size() <= kEntryColumns ? line : fmt::to_string(fmt::join(flags, " \\\n"));
}

void add_remedies(Page& page, const Explanation& explanation) {
  std::vector<std::string> titles;
  titles.reserve(explanation.tails.size() + 2);
  for (const Tail& tail : explanation.tails) titles.emplace_back(names_of(tail.latency).label);
  if (explanation.attained.sla_share) titles.emplace_back("in SLA");
  titles.emplace_back("GPUs");
  page.row("p99", titles, "", Page::Style::kFaint);
  add_figures(page, "As it is", explanation.attained, explanation);
  int number = 0;
  for (const Remedy& remedy : explanation.remedies)
    add_figures(page, fmt::format("Remedy {}", ++number), remedy.attained, explanation);
  page.gap();
  number = 0;
  for (const Remedy& remedy : explanation.remedies) {
    page.entry(fmt::format("Remedy {}", ++number), remedy.change);
    page.entry("", to_paste(remedy.flags));
  }
}

}  // namespace

std::string verdict(const Explanation& explanation) {
  const Tail& tail = explanation.focus();
  const std::string_view latency = names_of(tail.latency).label;
  if (tail.causes.empty()) return fmt::format("Even the slowest {} is zero.", latency);
  const Tail::Part& first = tail.causes.front();
  return fmt::format("The slowest 1% by {}{} spend {} of it {}.", latency,
                     explanation.misses_limit ? ", which misses its limit," : "",
                     percent(first.share), names_of(first.cause).phrase);
}

void add_explanation(Page& page, const Prediction& prediction) {
  if (!prediction.explanation) return;
  const Explanation& explanation = *prediction.explanation;
  page.gap();
  page.headline(verdict(explanation));
  page.gap();
  add_causes(page, explanation);
  page.gap();
  add_circumstances(page, prediction, explanation.focus());
  if (explanation.remedies.empty() && explanation.no_help.empty() && explanation.failed.empty())
    return;
  page.gap();
  if (explanation.remedies.empty()) {
    page.headline("None of the changes that were simulated helps.");
  } else {
    page.headline(
        "Remedies, each simulated on the same traffic. Add its flags to the command's end.");
    page.gap();
    add_remedies(page, explanation);
  }
  std::string_view label = "No help";
  for (const Remedy& remedy : explanation.no_help)
    page.entry(std::exchange(label, ""), remedy.change);
  label = "Cannot run";
  for (const FailedRemedy& remedy : explanation.failed)
    page.entry(std::exchange(label, ""), fmt::format("{}: {}", remedy.change, remedy.error));
}

}  // namespace servecast::report
