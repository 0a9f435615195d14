#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/load.h"
#include "study/compare/comparison.h"
#include "study/runs/runner.h"

namespace servecast::study {

inline constexpr std::size_t kMaxVariants = 1000;

/// A configuration, or the folder of a saved run.
struct CompareSource {
  std::string name;                   ///< its path, unless it has `text`
  std::optional<std::string> text{};  ///< YAML or JSON
};

struct CompareInputs {
  std::vector<CompareSource> sources{};
  /// Its flags and overrides apply to every source. Its file, if it has one, is the first source.
  config::Inputs common{};
  std::vector<std::string> vary{};  ///< each `KEY=A,B,C`; every source runs every combination
};

/// Runs every variant on the same traffic. One that fails keeps its place; if all do, this throws
/// the first one's error.
Comparison compare(const CompareInputs& inputs, RunnerOptions options = {});

/// Gives a variant whose figures were saved its plan, or else a warning that says why it has none.
void plan_again(Variant& variant, Planner& planner, const Progress& progress);

}  // namespace servecast::study
