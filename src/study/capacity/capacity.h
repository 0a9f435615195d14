#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/limit.h"
#include "config/load.h"
#include "io/output_folder.h"
#include "report/page.h"
#include "report/setup.h"
#include "study/runs/runner.h"

namespace servecast::study {

inline constexpr int kCapacityFormatVersion = 1;

/// The key that sets how much traffic there is.
struct LoadAxis {
  std::string key;
  std::string unit;  ///< follows a number: `requests/s`
  bool is_closed = false;

  std::string describe(double load) const;
};

struct LoadPoint {
  double load = 0;
  Outcome outcome{};
  std::optional<Outcome> lasting{};  ///< of `run_lasting`, once that was asked
  std::string miss{};                ///< what it does not hold; empty if it holds

  bool holds() const { return miss.empty(); }
};

struct Capacity {
  LoadAxis axis;
  std::vector<Limit> limits;
  std::vector<LoadPoint> points;  ///< by rising load
  /// Among those: the highest load that was found to hold. The next one does not.
  std::optional<std::size_t> highest;
  /// No load made it miss: the traffic is too short, or the limits do not see a queue.
  bool is_unbounded = false;
  /// At the highest load or else the lowest, as `make_plan` left it.
  config::Scenario scenario;
  report::Setup setup;
};

/// The most load at which the deployment of `inputs` keeps up and holds `evaluation.slo`, or else
/// the means of `evaluation.sla`.
Capacity find_capacity(const config::Inputs& inputs, RunnerOptions options = {});

struct Headroom {
  std::optional<double> factor;  ///< unset if no load made it miss
  std::string sentence;
};

/// For a scenario that holds `limits` at its own load. Throws if a run that it rests on broke off.
Headroom find_headroom(const config::Scenario& scenario, std::span<const Limit> limits,
                       Runner& runner);

std::string verdict(const Capacity& capacity);
void write_answer(const Capacity& capacity, report::Page& page);
std::string capacity_json(const Capacity& capacity, bool indented = true);
/// Writes and publishes `capacity.json` and `resolved.yaml`; `with_page`, `report.html` too.
void save(const Capacity& capacity, io::OutputFolder& folder, bool with_page);

}  // namespace servecast::study
