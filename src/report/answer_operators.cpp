#include "report/answer_operators.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "report/figures.h"
#include "report/operator_log.h"

namespace servecast::report {
namespace {

/// With the `most` longest operators, longest first, and none that took no time.
std::vector<PhaseTimes> ranked_phases(const OperatorLog& log, std::size_t most) {
  std::vector<PhaseTimes> phases = phase_times(log);
  for (PhaseTimes& phase : phases) {
    std::erase_if(phase.operators, [](const auto& time) { return time.cost.ms <= 0; });
    std::ranges::stable_sort(phase.operators, std::greater(),
                             [](const auto& time) { return time.cost.ms; });
    if (phase.operators.size() > most) phase.operators.resize(most);
  }
  return phases;
}

void add_heading(Page& page, const std::string& title, std::span<const std::string> columns) {
  page.gap();
  page.headline(title);
  page.row("", columns, {}, Page::Style::kFaint);
}

}  // namespace

void add_energy_line(Page& page, const Prediction& prediction) {
  const auto power = prediction.operators ? prediction.operators->power() : std::nullopt;
  if (!power || !power->watts || prediction.summary.output_tokens == 0) return;
  page.entry("Energy", fmt::format("{} J per output token; a GPU draws {} W while it computes",
                                   rounded(power->joules / prediction.summary.output_tokens),
                                   rounded(*power->watts)));
}

void add_operator_times(Page& page, const OperatorLog& log, std::size_t most) {
  for (const PhaseTimes& phase : ranked_phases(log, most)) {
    add_heading(page, fmt::format("Operators of all {} passes", phase.name),
                std::array<std::string, 4>{"time", "share", "roofline", "origin"});
    const auto add = [&](std::string_view label, const timing::OperatorTime& time) {
      page.row(label,
               std::array{time_span(time.cost.ms), percent(time.cost.ms / phase.sum.cost.ms),
                          time_span(time.bound_ms), std::string(origin_of(time.cost))},
               time.name);
    };
    for (const timing::OperatorTime& time : phase.operators) add("", time);
    add("Total", phase.sum);
  }
}

void add_operator_sources(Page& page, const OperatorLog& log, std::size_t most) {
  for (const PhaseTimes& phase : ranked_phases(log, most)) {
    add_heading(page, fmt::format("Sources of {} time", phase.name),
                std::array<std::string, 3>{"measured", "borrowed", "modelled"});
    const auto add = [&](std::string_view label, const timing::OperatorTime& time) {
      const timing::Cost& cost = time.cost;
      const auto share = [&](double ms) {
        return ms > 1e-9 * cost.ms ? percent(ms / cost.ms) : "-";
      };
      page.row(label,
               std::array{share(cost.ms - cost.borrowed_ms - cost.modelled_ms),
                          share(cost.borrowed_ms), share(cost.modelled_ms)},
               time.name);
    };
    for (const timing::OperatorTime& time : phase.operators) add("", time);
    add("Total", phase.sum);
    std::string_view label = "Tables";
    for (const std::string& table : phase.sum.tables) page.entry(std::exchange(label, ""), table);
  }
}

void add_operator_energy(Page& page, const OperatorLog& log, std::size_t most) {
  for (const PhaseTimes& phase : ranked_phases(log, most)) {
    add_heading(page, fmt::format("Energy of one GPU in {}", phase.name),
                std::array<std::string, 3>{"joules", "watts", "covered"});
    const auto add = [&](std::string_view label, const timing::OperatorTime& time) {
      const std::optional<double> watts = watts_of(time.cost);
      page.row(label,
               std::array{watts ? rounded(time.cost.energy_wms / 1000) : "-",
                          watts ? rounded(*watts) : "-", percent(power_coverage(time.cost))},
               time.name);
    };
    for (const timing::OperatorTime& time : phase.operators)
      if (time.cost.energy_wms > 0) add("", time);
    add("Total", phase.sum);
    if (!watts_of(phase.sum.cost))
      page.entry("", "Power is given only where it was measured for 90% of the time.");
  }
}

}  // namespace servecast::report
