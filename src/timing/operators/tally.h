#pragma once

#include <array>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "timing/operators/operator.h"
#include "timing/pass_timer.h"

namespace servecast::timing {

class OperatorModel;

inline constexpr std::string_view kDrafterOperator = "drafter";

/// What the operators of one name and phase took.
struct OperatorTime {
  Phase phase;
  std::string_view name;
  Cost cost{};
  Bound bound{};
  double bound_ms = 0;  ///< the sum of each call's, which is more than `bound.ms()`
  std::set<std::string> tables{};

  void add(const OperatorTime& other);
};

/// Adds `time` to the one of its name and phase, or appends it.
void add_time(std::vector<OperatorTime>& times, const OperatorTime& time);

/// Sums the operators of many passes. A pass only adds to the weights of a few knots.
class OperatorTally {
 public:
  explicit OperatorTally(std::shared_ptr<const OperatorModel> model);

  /// With `before`, also that many passes of its decodes, whose contexts led up to it.
  void add(const PassLoad& load, std::int64_t before = 0);
  std::vector<OperatorTime> totals() const;
  const OperatorModel& model() const { return *model_; }

 private:
  void add_term(std::size_t index, const Size& size, double passes);

  std::shared_ptr<const OperatorModel> model_;
  std::vector<std::vector<double>> weights_;  ///< by term and knot
  std::unique_ptr<PassTimer> drafter_;        ///< if there is one
  std::array<double, 2> drafter_ms_{};        ///< by phase
};

}  // namespace servecast::timing
