#pragma once

#include <string>
#include <vector>

#include "base/progress.h"
#include "config/load.h"
#include "study/calibrate/calibration.h"

namespace servecast::study {

/// Fits the timing of the deployment in `inputs` to the measurements in the files and folders of
/// `results`, on up to `threads` threads (0: all available).
Calibration calibrate(const config::Inputs& inputs, const std::vector<std::string>& results,
                      int threads, const Progress& progress);

}  // namespace servecast::study
