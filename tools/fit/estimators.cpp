#include "fit/estimators.h"

#include <cmath>

#include "fit/evaluation.h"
#include "fit/fitter.h"
#include "study/least_squares.h"
#include "timing/operators/estimator.h"
#include "timing/operators/model.h"

namespace servecast::fit {
namespace {

using study::RobustProblem;
using study::Vector;
using timing::Constants;

/// One measurement's deployment, timed by the tables of its backend's current release.
class TabledExperiment {
 public:
  TabledExperiment(const Measurement& measurement, const perfdata::Stores& stores,
                   const Constants& constants)
      : experiment_(measurement.experiment), constants_(constants) {
    const perfdata::Database database(
        stores, {experiment_.decode_setup().gpu.name, measurement.row.text("backend")});
    if (!database.has_tables())
      fail_run("{}: there are no tables for {}", measurement.row.place, database.describe());
    const timing::TableSettings settings{timing::TableSettings::Mode::kHybrid, &database};
    const auto model_of = [&](const model::Setup& setup) {
      return std::make_shared<timing::OperatorModel>(setup, settings, constants);
    };
    decode_ = model_of(experiment_.decode_setup());
    if (experiment_.disaggregated()) prefill_ = model_of(experiment_.prefill_setup());
  }

  Latencies simulate(timing::Blend blend = {}) const {
    cluster::Deployment deployment = experiment_.deployment(constants_);
    deployment.serving.make_timer = [&] { return timing::make_operator_timer({decode_, blend}); };
    if (deployment.prefill)
      deployment.prefill->make_timer = [&] {
        return timing::make_operator_timer({prefill_, blend});
      };
    Latencies latencies = experiment_.simulate(deployment);
    latencies.ttft_ms += experiment_.front_end_ms(constants_);
    return latencies;
  }

 private:
  const Experiment& experiment_;
  const Constants& constants_;
  std::shared_ptr<const timing::OperatorModel> prefill_;
  std::shared_ptr<const timing::OperatorModel> decode_;
};

/// TPOT is nearly linear in the weights, so they are fitted to two predictions of each run.
timing::Blend fit_blend(const Comparisons& op_level, const Fitter& fitter,
                        const Constants& constants) {
  constexpr double kPrior = 0.5;
  std::vector<const Measurement*> used;
  Vector fitted_ms;
  for (const Comparison& one : op_level) {
    used.push_back(one.measurement);
    fitted_ms.push_back(fitter.predict(*one.measurement, constants).tpot_ms);
  }
  RobustProblem problem{.weights = deployment_weights(used), .spreads = {1, 1}};
  problem.residuals = [&](const Vector& x) {
    Vector residuals;
    for (std::size_t i = 0; i < used.size(); ++i) {
      const double ms =
          std::exp(x[0]) * op_level[i].predicted.tpot_ms + std::exp(x[1]) * fitted_ms[i];
      residuals.push_back(std::log(kPrior * ms / used[i]->measured.tpot_ms));
    }
    return residuals;
  };
  const Vector x = minimize(problem, Vector(2));
  return {kPrior * std::exp(x[0]), kPrior * std::exp(x[1])};
}

}  // namespace

EstimatorScores score_estimators(std::span<const Measurement> measurements,
                                 const perfdata::Stores& stores) {
  const Fitter fitter(measurements);
  // The host's time and any gaps in the tables take fitted constants; these have seen no run.
  const Constants unfitted = priors();
  Comparisons unseen;
  for (const Measurement& one : measurements)
    unseen.push_back({&one, TabledExperiment(one, stores, unfitted).simulate()});

  EstimatorScores scores;
  for (const Trains& trains : deployment_folds(measurements)) {
    const Constants constants = fitter.fit(trains);
    const timing::Blend blend = fit_blend(where(unseen, trains), fitter, constants);
    for (const Measurement& one : measurements) {
      if (trains(one)) continue;
      const TabledExperiment tabled(one, stores, constants);
      scores.fitted.push_back({&one, one.experiment.simulate(constants)});
      scores.op_level.push_back({&one, tabled.simulate()});
      scores.blend.push_back({&one, tabled.simulate(blend)});
    }
  }
  return scores;
}

}  // namespace servecast::fit
