#pragma once

#include <optional>
#include <vector>

#include "cluster/observer.h"
#include "report/setup.h"
#include "timing/operators/tally.h"

namespace servecast::report {

/// The operators of a run's passes, on each rank, for the roles that are timed by operator tables.
class OperatorLog final : public cluster::Observer {
 public:
  explicit OperatorLog(const Setup& setup);

  void on_pass_end(const cluster::Rank& rank, const engine::Pass& pass, FineTime end,
                   FineTime received) override;
  void on_stretch(const cluster::Rank& rank, const cluster::Stretch& stretch) override;

  /// Summed over roles.
  std::vector<timing::OperatorTime> times() const;

  /// What one GPU draws while it computes.
  struct Power {
    double coverage = 0;  ///< the share of that time whose power was measured
    std::optional<double> watts{};
    double joules = 0;  ///< of all GPUs together, if there are `watts`
  };
  static constexpr double kLeastCoverage = 0.9;
  /// Nothing unless every role is timed by operators.
  std::optional<Power> power() const;

 private:
  struct Pool {
    std::optional<timing::OperatorTally> tally;
    std::vector<std::int64_t> skipped{};  ///< by rank: the passes of a stretch that has just ended
  };
  Pool& pool_of(const cluster::Rank& rank);

  std::vector<Pool> pools_;
};

/// Nothing if too little of the time has a measured power.
std::optional<double> watts_of(const timing::Cost& cost);
double power_coverage(const timing::Cost& cost);
/// `measured`, `borrowed` or `modelled` if that holds for all of its time, and else `mixed`.
std::string_view origin_of(const timing::Cost& cost);

/// One phase's operators, by name, and their sum.
struct PhaseTimes {
  std::string_view name;
  std::vector<timing::OperatorTime> operators{};
  timing::OperatorTime sum{};
};
/// Those that the run had.
std::vector<PhaseTimes> phase_times(const OperatorLog& log);
/// As AISimulate has it: `context_qkv_gemm`.
std::string full_name(const timing::OperatorTime& time);

}  // namespace servecast::report
