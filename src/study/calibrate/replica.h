#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "config/load.h"
#include "report/prediction.h"
#include "study/calibrate/calibration.h"
#include "study/plan.h"

namespace servecast::study {

/// A measured run, set up to be simulated any number of times, on any thread.
class Replica {
 public:
  /// `document` is the configuration, whose traffic the run's replaces. A log is cut into at most
  /// `stretches` points. Throws if the configuration cannot serve the run.
  Replica(MeasuredRun run, const config::Document& document, std::size_t stretches,
          model::Remarks& remarks);

  /// With their names and what was measured.
  const std::vector<CalibrationPoint>& points() const { return points_; }
  const Plan& plan() const { return plan_; }

  /// These give one for each point. The latencies are without the front end.
  std::vector<Latency> latencies(const timing::Corrections& corrections,
                                 const Progress& progress) const;
  std::vector<Exposure> exposures(const timing::Corrections& corrections,
                                  const Progress& progress) const;

 private:
  void cut_log(std::size_t stretches);
  report::Prediction run(const timing::Corrections& corrections, const Progress& progress) const;
  /// Where the requests of a point start, among `count`.
  std::size_t first_of(std::size_t point, std::size_t count) const {
    return point * count / points_.size();
  }

  MeasuredRun run_;
  config::Engine engine_;
  Plan plan_;
  std::vector<CalibrationPoint> points_;
};

}  // namespace servecast::study
