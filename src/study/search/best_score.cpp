// Estimates say where to look, short runs rank and tune, and full runs decide.
#include <algorithm>
#include <set>
#include <utility>

#include "study/search/methods.h"
#include "study/search/prospects.h"

namespace servecast::study::search {
namespace {

/// How far below the best a candidate's estimate, and its short run, may be and still be tried.
constexpr double kEstimateMargin = 1.08;
constexpr double kShortMargin = 1.03;
/// A group whose best is this far behind another's is not tuned further.
constexpr double kOutclassed = 1.2;
/// The most that other settings are taken to add to a fleet that holds its bounds.
constexpr double kTuningMargin = 1.1;
/// Other settings may bring a fleet that is this far from its bounds within them.
constexpr double kNearMiss = 2;

double joint_worth(const Trial* trial) {
  return trial ? worth_of(*trial).first * worth_of(*trial).second : 0;
}

bool is_mostly_met(const Trial& trial) {
  return 2 * worth_of(trial).first > trial.verdict.worth_if_met;
}

class BestScore {
 public:
  BestScore(const Guide& guide, double rival)
      : guide_(guide),
        trials_(guide.trials),
        rival_(rival),
        is_pareto_(guide.goal.kind() == Goal::Kind::kPareto),
        prospects_(list_prospects(guide)),
        knobs_(guide.space.first_guess(guide.branches.front())),
        short_front_(guide.goal),
        full_front_(guide.goal) {
    for (const Trial* trial : trials_.ranked())
      if (is_pareto_) earlier_.push_back(trial->verdict.worth);
  }

  void run() {
    const double start = trials_.work();
    const auto until = [&](double share) { return start + (share * (guide_.most_work - start)); };
    survey_round();
    if (const Trial* leader = best_of(shorts_, short_front_)) {
      // Something to show, should the search be stopped.
      run_full({&leader->point, 1});
      knobs_ = tune(leader->point, Length::kShort).knobs;
    }
    while (trials_.work() < until(0.45) && survey_round()) continue;
    if (!is_outclassed()) climb_from_leaders(until(0.7));
    if (!is_outclassed() && !is_pareto_) tune_in_other_branches();
    confirm();
    if (!is_outclassed() && !is_pareto_) {
      rescue_near_misses();
      polish();
    }
    count_ruled_out();
  }

 private:
  using Results = std::vector<const Trial*>;

  static const Trial* best_of(const Results& trials, const Front& front) {
    const auto best = std::ranges::max_element(
        trials, {}, [&](const Trial* trial) { return front.lead(worth_of(*trial)); });
    return best == trials.end() ? nullptr : *best;
  }

  bool is_outclassed() const {
    return !is_pareto_ && rival_ > 0 && short_front_.lead({rival_}) > kOutclassed;
  }

  Results run_at(std::span<const Point> points, Length length) {
    Results results = trials_.run(points, length);
    for (const Trial* trial : results) {
      if (!trial) continue;
      if (length == Length::kShort && seen_.insert(trial).second) {
        shorts_.push_back(trial);
        short_front_.add(worth_of(*trial));
      }
      if (trial->length == Length::kFull && std::ranges::count(fulls_, trial) == 0) {
        fulls_.push_back(trial);
        if (trial->is_feasible()) full_front_.add(trial->verdict.worth);
      }
    }
    return results;
  }

  /// Also learns how far short runs fall below full ones.
  void run_full(std::span<const Point> points) {
    const Results results = run_at(points, Length::kFull);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Trial* opening = trials_.find(points[i], Length::kShort);
      if (opening == nullptr || results[i] == nullptr || !results[i]->is_feasible()) continue;
      short_bias_.learn(worth_of(*opening), results[i]->verdict.worth);
    }
  }

  Point with_knobs(const Prospect& prospect) const {
    Point point = prospect.point;
    point.knobs.insert(point.knobs.end(), knobs_.begin() + std::ssize(point.knobs), knobs_.end());
    return point;
  }

  /// Gives short runs to the most promising prospects; false if none could lead.
  bool survey_round() {
    Front front = short_front_;
    for (const Worth worth : earlier_) front.add(worth);
    const bool is_first = shorts_.empty();
    std::vector<std::pair<double, Prospect*>> hopeful;
    for (Prospect& prospect : prospects_) {
      const double lead = front.lead(estimate_bias_.applied(prospect.expected));
      if (!prospect.is_tried && (is_first || lead * kEstimateMargin > 1))
        hopeful.emplace_back(lead, &prospect);
    }
    std::vector<Prospect*> chosen;
    std::vector<Point> points;
    while (!hopeful.empty() && chosen.size() < guide_.round) {
      const auto best = std::ranges::max_element(hopeful, {}, [&](const auto& entry) {
        return is_pareto_ ? front.lead(estimate_bias_.applied(entry.second->expected))
                          : entry.first;
      });
      chosen.push_back(best->second);
      chosen.back()->is_tried = true;
      points.push_back(with_knobs(*chosen.back()));
      front.add(estimate_bias_.applied(chosen.back()->expected));
      hopeful.erase(best);
    }
    const Results results = run_at(points, Length::kShort);
    for (std::size_t i = 0; i < chosen.size(); ++i)
      if (results[i]) estimate_bias_.learn(chosen[i]->expected, worth_of(*results[i]));
    return !chosen.empty() && trials_.full_runs_left() > 0;
  }

  /// Settings that lose half of a fleet's worth in a short run do not win in a full one.
  void drop_crippled(const Point& start, std::vector<Point>& points) {
    const double usual = joint_worth(trials_.find(start, Length::kShort));
    if (usual == 0) return;
    run_at(points, Length::kShort);
    std::erase_if(points, [&](const Point& point) {
      return joint_worth(trials_.find(point, Length::kShort)) < usual / 2;
    });
  }

  Point tune(const Point& start, Length length) {
    const Trial* base = trials_.find(start, length);
    if (!base) return start;
    const Rate rate = [&](std::span<const Point> points) {
      std::vector<Point> worth_a_run(points.begin(), points.end());
      if (length == Length::kFull) drop_crippled(start, worth_a_run);
      run_at(worth_a_run, length);
      std::vector<double> merits;
      for (const Point& point : points) merits.push_back(joint_worth(trials_.find(point, length)));
      return merits;
    };
    return tune_knobs(guide_, start, rate, kInfinity, [&](const Point& point) {
      const Trial* trial = trials_.find(point, length);
      std::vector<std::uint32_t> idle = (trial ? trial : base)->idle_knobs;
      // Estimates have chosen among a few loads, and a front needs them all.
      const Question& question = guide_.space.question();
      if (question.has_load_knob && (is_pareto_ || question.knobs.front().domain.size() <= 16))
        idle.push_back(0);
      return idle;
    });
  }

  /// With a worker more or less, the next load, or in another branch.
  std::vector<Point> neighbours(const Point& point) const {
    std::vector<Point> near;
    const auto add = [&](const auto& change) {
      Point other = point;
      change(other);
      if (other != point && guide_.space.has_fleet(other)) near.push_back(std::move(other));
    };
    for (std::size_t pool = 0; pool < 2 && point.replicas.at(pool) > 0; ++pool)
      for (const int step : {-1, 1}) add([&](Point& other) { other.replicas.at(pool) += step; });
    if (const Question& question = guide_.space.question(); question.has_load_knob) {
      const std::uint32_t last = question.knobs.front().domain.size() - 1;
      add([&](Point& other) { other.knobs.front() = std::min(other.knobs.front() + 1, last); });
      add([&](Point& other) { other.knobs.front() = std::max(other.knobs.front(), 1U) - 1; });
    }
    std::ranges::copy(in_other_branches(point), std::back_inserter(near));
    return near;
  }

  std::vector<Point> in_other_branches(const Point& point) const {
    constexpr std::size_t kMostBranches = 8;
    std::vector<Point> twins;
    if (guide_.branches.size() > kMostBranches) return twins;
    for (const std::uint32_t branch : guide_.branches) {
      Point twin = point;
      twin.branch = branch;
      if (twin != point && guide_.space.has_same_layouts(point, branch) &&
          guide_.space.has_fleet(twin))
        twins.push_back(std::move(twin));
    }
    return twins;
  }

  /// The settings that suit one engine may cripple another.
  void tune_in_other_branches() {
    const Trial* leader = best_of(shorts_, short_front_);
    if (!leader) return;
    const std::vector<Point> twins = in_other_branches(leader->point);
    run_at(twins, Length::kShort);
    for (const Point& twin : twins) tune(twin, Length::kShort);
  }

  /// The short runs of the fleets, each at a load, that are not among `visited`.
  Results shorts_besides(std::span<const Point> visited) const {
    Results fresh = shorts_;
    std::erase_if(fresh, [&](const Trial* trial) {
      return std::ranges::any_of(visited, [&](const Point& old) {
        return old.same_fleet(trial->point) && load_of(old) == load_of(trial->point);
      });
    });
    return fresh;
  }

  /// Tunes the best few fleets, and looks around them. What tuning did for the first ones says how
  /// far behind the next may be.
  void climb_from_leaders(double most_work) {
    constexpr int kTunedAnyway = 3;
    std::vector<Point> visited;
    double gain = 1;
    for (int count = 0; trials_.work() < most_work && !guide_.is_tired(); ++count) {
      const Trial* leader = best_of(shorts_besides(visited), short_front_);
      const double margin = is_pareto_ || count < kTunedAnyway
                                ? kTuningMargin
                                : std::min(gain * kShortMargin, kTuningMargin);
      if (leader == nullptr || short_front_.lead(worth_of(*leader)) * margin < 1) return;
      visited.push_back(leader->point);
      const Point tuned = tune(leader->point, Length::kShort);
      visited.push_back(tuned);
      const Trial* top = trials_.find(tuned, Length::kShort);
      if (top == nullptr) continue;
      gain = std::max(gain, joint_worth(top) / joint_worth(leader));
      if (short_front_.lead(worth_of(*top)) >= 1) run_at(neighbours(tuned), Length::kShort);
    }
  }

  /// Whether it would lead, but for bounds that it is near to.
  bool is_near_miss(const Trial& trial) const {
    const Verdict& verdict = trial.verdict;
    return verdict.distance <= kNearMiss && full_front_.lead({verdict.worth_if_met}) > 1 &&
           worth_of(trial).first * kShortMargin < verdict.worth_if_met;
  }

  /// The best fleet is often at the edge of a bound. There one setting, or the burst with which a
  /// run opens, takes most of a short run's worth, so these are judged by what they would be worth.
  void rescue_near_misses() {
    constexpr int kMostRescued = 4;
    std::vector<Point> visited;
    for (int count = 0; count < kMostRescued && !guide_.is_tired(); ++count) {
      Results misses = shorts_besides(visited);
      std::erase_if(misses, [&](const Trial* trial) { return !is_near_miss(*trial); });
      if (misses.empty()) return;
      const Trial* nearest =
          std::ranges::min(misses, {}, [](const Trial* trial) { return trial->verdict.distance; });
      visited.push_back(nearest->point);
      const Point tuned = tune(nearest->point, Length::kShort);
      const Trial* top = trials_.find(tuned, Length::kShort);
      if (top != nullptr && is_mostly_met(*top)) run_at({&tuned, 1}, Length::kFull);
    }
  }

  std::uint32_t load_of(const Point& point) const {
    return guide_.space.question().has_load_knob ? point.knobs.front() : 0;
  }

  /// Gives full runs to those whose short runs could lead.
  void confirm() {
    Results waiting;
    for (const Trial* trial : shorts_) {
      const auto is_twin = [&](const Trial* other) {
        return other->point.same_fleet(trial->point) &&
               other->outcome.metrics.values == trial->outcome.metrics.values;
      };
      if (std::ranges::none_of(waiting, is_twin)) waiting.push_back(trial);
    }
    const std::size_t at_least = is_outclassed() ? 1 : 4;
    for (std::size_t done = 0; trials_.full_runs_left() > 0;) {
      if (done >= at_least && (guide_.is_tired() || is_outclassed()) && !full_front_.empty())
        return;
      Front front = full_front_;
      std::vector<Point> points;
      while (!waiting.empty() && points.size() < (guide_.round + 1) / 2) {
        const auto best = std::ranges::max_element(waiting, {}, [&](const Trial* trial) {
          return front.lead(short_bias_.applied(worth_of(*trial)));
        });
        const Worth expected = short_bias_.applied(worth_of(**best));
        if (done >= at_least && full_front_.lead(expected) * kShortMargin < 1) break;
        if (is_pareto_) front.add(expected);
        points.push_back((*best)->point);
        waiting.erase(best);
      }
      if (points.empty() || (full_front_.empty() && done >= 4 * at_least)) return;
      run_full(points);
      done += points.size();
    }
  }

  /// The best full run of any other fleet, if other settings might let it lead.
  const Trial* close_rival(const Results& polished) const {
    Results others = fulls_;
    std::erase_if(others, [&](const Trial* trial) {
      const auto is_same = [&](const Trial* old) { return old->point.same_fleet(trial->point); };
      return full_front_.lead(worth_of(*trial)) * kShortMargin < 1 ||
             std::ranges::any_of(polished, is_same);
    });
    return best_of(others, full_front_);
  }

  /// Short runs may be blind to what only the whole traffic brings out.
  void polish() {
    constexpr std::size_t kMostRivals = 2;
    Results polished;
    for (std::size_t rivals = 0; !guide_.is_tired();) {
      const Trial* leader = best_of(fulls_, full_front_);
      if (std::ranges::count(polished, leader) > 0)
        leader = rivals++ < kMostRivals ? close_rival(polished) : nullptr;
      if (!leader) return;
      polished.push_back(leader);
      std::vector<Point> near = neighbours(tune(leader->point, Length::kFull));
      std::erase_if(near, [&](const Point& point) {
        const Trial* opening = guide_.is_tired() ? nullptr : run_at({&point, 1}, Length::kShort)[0];
        if (opening == nullptr) return true;
        if (is_near_miss(*opening) && is_mostly_met(*opening)) return false;
        return full_front_.lead(short_bias_.applied(worth_of(*opening))) * kTuningMargin < 1;
      });
      run_full(near);
    }
  }

  void count_ruled_out() const {
    for (const Prospect& prospect : prospects_) {
      const bool is_beaten = !is_pareto_ && (prospect.most_worth < rival_ ||
                                             full_front_.lead({prospect.most_worth}) < 1);
      if (!prospect.is_tried && (is_beaten || prospect.most_worth == 0))
        guide_.ruled_out += prospect.candidates;
    }
  }

  const Guide& guide_;
  Trials& trials_;
  double rival_;
  bool is_pareto_;
  std::vector<Prospect> prospects_;
  std::vector<std::uint32_t> knobs_;  // the best settings known
  std::vector<Worth> earlier_;        // the front of other groups
  std::set<const Trial*> seen_;
  Results shorts_;
  Results fulls_;
  Front short_front_;
  Front full_front_;
  Bias estimate_bias_{/*is_hopeful=*/true};
  Bias short_bias_{/*is_hopeful=*/false};
};

}  // namespace

void find_best_score(const Guide& guide, double rival) { BestScore(guide, rival).run(); }

}  // namespace servecast::study::search
