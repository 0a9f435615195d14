#pragma once

#include <string>
#include <vector>

#include "report/setup.h"
#include "study/calibrate/measured.h"
#include "timing/calibration.h"

namespace servecast::study {

/// How hard a deployment was worked, on average.
struct Exposure {
  double input_tokens = 0;
  double output_tokens = 0;
  double in_flight = 0;  ///< requests for each worker that decodes
};

/// A measured run, or a stretch of a log, beside what was predicted for it.
struct CalibrationPoint {
  std::string name;
  Exposure exposure{};
  bool has_medians = false;
  Latency measured{};
  Latency before{};
  Latency fitted{};
  Latency left_out{};  ///< by a fit without it; 0 if there was nothing else to fit to
};

/// A deployment that was measured. Two passes as its estimator timed them tell whether corrections
/// still apply to the times that they were fitted to.
struct CalibratedDeployment {
  std::string name;  ///< the model, the engine, the GPUs and the layout
  double prefill_ms = 0;
  double decode_ms = 0;

  bool operator==(const CalibratedDeployment&) const = default;
};

/// What a calibration file holds (docs/calibrate.md).
struct Calibration {
  timing::Corrections corrections{};
  report::Trust::Factors intervals{};
  std::vector<CalibratedDeployment> deployments{};
  std::vector<Tokens> max_batched_tokens{};  ///< those that `token_budget` was fitted at
  std::vector<CalibrationPoint> points{};
  std::vector<std::string> notes{};
  std::vector<std::string> warnings{};
};

inline constexpr int kCalibrationFormatVersion = 1;
/// No factor goes further from 1, nor an exponent from 0.
inline constexpr double kMostCorrection = 1000;
inline constexpr double kMostCorrectionExponent = 0.75;

std::string calibration_json(const Calibration& calibration, bool indented);
/// Throws a usage error that names the file if it is foreign, damaged or of a newer release.
Calibration read_calibration(const std::string& path);

}  // namespace servecast::study
