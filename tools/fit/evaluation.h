#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>

#include "fit/score.h"

namespace servecast::fit {

/// Constants fitted to all measurements, and how well such fits predict.
struct Evaluation {
  timing::Constants constants;  ///< rounded as they are stored
  Comparisons in_sample;

  // Each measurement simulated with constants fitted without its deployment, family or GPU.
  Comparisons by_deployment;
  Comparisons by_family;
  Comparisons by_gpu;
};

Evaluation evaluate(std::span<const Measurement> measurements);

/// Whether a fold of a cross-validation fits to a measurement. If not, it is scored on it.
using Trains = std::function<bool(const Measurement&)>;
std::vector<Trains> deployment_folds(std::span<const Measurement> measurements);

/// A figure that results give a range for.
struct Band {
  const char* title;
  const char* constant;  ///< in data/fitted_intervals.inc
  Metric metric;
  bool (*covers)(const Measurement&);
};
extern const std::array<Band, 3> kBands;

/// Those of `measurements` that the CSV file at `path` predicts, by `id`.
Comparisons read_predictions(const std::string& path, std::span<const Measurement> measurements);

}  // namespace servecast::fit
