#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/limit.h"
#include "study/runs/runner.h"
#include "study/search/estimate.h"

namespace servecast::study::search {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// How good a candidate is on each axis: above 0, and higher is better. A scalar target has one.
struct Worth {
  double first = 0;
  double second = 1;
};

/// What a goal makes of one run.
struct Verdict {
  std::string_view category{};  ///< why it is not feasible, as `reason_category`; else empty
  std::string reason{};
  double score = 0;
  Worth worth{};
  /// The worst of its figures, each over its bound: above 1 if it misses any.
  double strain = 0;
  /// Of an opening: the whole run would miss, whatever came after.
  bool is_lost = false;
  /// Of a scalar target: its worth if it held the limits and each request were good.
  double worth_if_met = 0;
  /// How far it is from that: its strain, or that of its means under the SLA of a goodput.
  double distance = kInfinity;

  bool is_feasible() const { return category.empty(); }
};

/// What a search maximizes, and what it must hold.
class Goal {
 public:
  enum class Kind : std::uint8_t { kScore, kPareto, kFewestGpus, kLowestCost };

  /// `scenario` is any candidate. Throws a usage error.
  Goal(const Question& question, const config::Scenario& scenario);

  Kind kind() const { return kind_; }
  bool sizes_fleet() const { return kind_ == Kind::kFewestGpus || kind_ == Kind::kLowestCost; }
  /// Whether the search is for the least of a cost that is known before a run.
  bool bisects_cost() const { return sizes_fleet() && !is_elastic_; }
  const std::string& target() const { return target_; }
  const std::string& label() const { return label_; }  ///< the score's unit
  bool is_latency() const { return is_minimized_; }
  bool is_about_ttft() const { return expected_ == &Estimate::ttft_ms; }
  /// Those of `evaluation.slo`, then the means that a strict SLA bounds.
  const std::vector<Limit>& limits() const { return limits_; }
  bool has_constraints() const { return !limits_.empty() || !bounds_.empty() || sizes_fleet(); }

  /// Whether a candidate must still be feasible if its traffic goes on.
  bool must_last() const { return must_last_; }

  double cost(const Space& space, const Point& point) const {
    return kind_ == Kind::kLowestCost ? space.dollars_per_hour(point) : space.gpus(point);
  }
  Verdict judge(const Outcome& outcome, double cost) const;

  Worth expected_worth(const Estimate& estimate, int gpus) const;
  /// No run of the candidate does better; nothing if there is no such bound.
  std::optional<double> most_worth(const Estimate& estimate, const Demand& demand, int gpus) const;
  double expected_strain(const Estimator& estimator, const Point& point,
                         const Estimate& estimate) const;
  /// Whether the bounds of the estimate show that it cannot be feasible.
  bool rules_out(const Estimator& estimator, const Point& point, const Estimate& estimate) const;

 private:
  struct Bound {
    std::string key;
    bool is_floor = false;
    double threshold = 0;
  };

  void choose_target(const Question& question, const config::Scenario& scenario);
  void add_constraints(const Question& question, const config::Scenario& scenario);
  void check(const Outcome& outcome, Verdict& verdict) const;

  Kind kind_ = Kind::kScore;
  std::string target_;
  std::string label_;
  std::string key_;  // of the metric
  double Estimate::* expected_ = &Estimate::output_tok_s;
  bool is_minimized_ = false;
  bool is_per_gpu_ = false;
  bool is_elastic_;

  std::vector<Limit> limits_;
  std::vector<Limit> goodput_sla_;
  std::vector<Bound> bounds_;
  std::optional<double> least_goodput_rps_;
  bool must_keep_up_ = false;
  bool must_last_ = false;
};

/// The candidates that no other beats.
class Front {
 public:
  explicit Front(const Goal& goal) : has_two_axes_(goal.kind() == Goal::Kind::kPareto) {}

  void add(Worth worth);
  /// By what factor `worth` is ahead of them all: 1 if it is one of them.
  double lead(Worth worth) const;
  bool empty() const { return members_.empty(); }

 private:
  double lead(Worth worth, Worth over) const;

  bool has_two_axes_;
  std::vector<Worth> members_;
};

}  // namespace servecast::study::search
