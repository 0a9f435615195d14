#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "config/scenario.h"
#include "config/value.h"
#include "study/compare/metrics.h"
#include "study/plan.h"

namespace servecast::study {

/// One of the things compared. Its text is as the user wrote it, not yet `printable`.
struct Variant {
  std::string name;     ///< its file or folder, and its `KEY=VALUE`s
  std::string value{};  ///< of `--vary`, if that one value is all that sets it apart
  /// With what was chosen for it. Unset if its configuration was refused.
  std::optional<config::Scenario> scenario{};
  /// `simulate` repeats its run from this. A saved run lacks it if its trace or model is gone.
  std::optional<Plan> plan{};
  bool is_saved = false;  ///< its figures were read, not simulated
  std::optional<Error> failure{};

  config::Value summary{};  ///< as `SavedRun::summary`; null in a comparison that was saved
  std::vector<std::string> warnings{};
  bool is_overloaded = false;
  std::optional<bool> meets_limits{};  ///< with every seed; unset if it has none
  std::vector<std::string> misses{};   ///< a phrase for each limit that it does not meet
  std::vector<Figure> figures{};       ///< one for each of `compared_metrics`
};

/// A key on which variants disagree.
struct Difference {
  std::string key;
  std::vector<config::Value> values;  ///< one for each variant; null if it has none, or failed
};

struct Comparison {
  std::vector<Variant> variants;
  std::size_t baseline = 0;  ///< the first that did not fail
  std::vector<Difference> differences{};
  int seeds = 1;  ///< with which each variant that has one was run
  /// The share of a trace's prompt tokens that one unlimited cache would serve.
  std::optional<double> reuse_ceiling{};
  /// Of three or more rising amounts of one key, the first that no later one beats by `kLeastGain`.
  std::optional<std::size_t> gains_stop{};
  std::vector<std::string> warnings{};  ///< about the comparison itself

  std::optional<Change> change(std::size_t variant, std::size_t metric) const {
    return change_between(variants[baseline].figures[metric], variants[variant].figures[metric]);
  }
};

inline constexpr double kLeastGain = 0.02;

}  // namespace servecast::study
