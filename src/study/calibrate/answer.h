#pragma once

#include <string>

#include "report/html/document.h"
#include "report/page.h"
#include "report/prediction.h"
#include "study/calibrate/calibration.h"

namespace servecast::study {

/// What it is called in an output folder.
inline constexpr const char* kCalibrationFileName = "calibration.json";

/// Whether TTFT or TPOT, on the runs left out, is clearly worse with it than without.
bool does_harm(const Calibration& calibration);

/// The errors before and after, each run, the corrections and the range that they cover.
void write_answer(const Calibration& calibration, report::Page& page);

report::html::Document calibration_page(const Calibration& calibration);
/// For `Document::measured`. `prediction`, unless it is null, is drawn among the measured runs.
std::string overlay_json(const Calibration& calibration, const report::Prediction* prediction);

}  // namespace servecast::study
