#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "study/search/methods.h"

namespace servecast::study::search {
namespace {

/// Estimates are made for about so many fleets of a group, at most.
constexpr double kMostFleets = 60'000;
/// A guided search spends about this share of an exhaustive one's work, within the next two.
constexpr double kShareOfSpace = 1.0 / 40;
constexpr double kLeastWork = 20;
/// Sizing a fleet takes a bisection and some tuning in each group, however small the space.
constexpr double kLeastWorkOfFleet = 16;
constexpr double kWorkPerTrial = 3;
constexpr double kMostWork = 160;
/// A change of merit that is worth following.
constexpr double kGain = 1.0005;

/// Finds the best value of one knob, with the others as they are.
class LineSearch {
 public:
  LineSearch(const Guide& guide, Point point, double merit, std::uint32_t knob, const Rate& rate)
      : point_(std::move(point)),
        knob_(knob),
        dimension_(guide.space.question().knobs[knob]),
        rate_(rate),
        merits_{{point_.knobs[knob], merit}},
        best_(point_.knobs[knob]),
        top_(highest_that_matters(guide)) {}

  void run(double enough) {
    constexpr std::uint32_t kParts = 4;
    std::vector<std::uint32_t> values;
    const std::uint32_t parts = dimension_.domain.is_ordered() ? std::min(top_, kParts) : top_;
    for (std::uint64_t part = 0; part <= parts && parts > 0; ++part)
      values.push_back(top_ * part / parts);
    if (best_ > top_) merits_[top_] = merit();
    while (try_values(values) && merit() < enough) values = halfway_to_neighbours();
  }

  std::uint32_t best() const { return best_; }
  double merit() const { return merits_.at(best_); }

 private:
  /// Room for more sequences than a closed loop ever sends changes nothing.
  std::uint32_t highest_that_matters(const Guide& guide) const {
    const config::Domain& domain = dimension_.domain;
    const config::Traffic& traffic = guide.space.branches()[point_.branch].scenario.traffic;
    const double slots = guide.estimator.slots(point_);
    std::uint32_t top = domain.size() - 1;
    if (!dimension_.key.ends_with("max_sequences") || slots == 0 || traffic.agents.lanes ||
        top > 1024)
      return top;
    while (top > 0 && domain.number_at(top - 1) >= slots) --top;
    return top;
  }

  bool try_values(const std::vector<std::uint32_t>& values) {
    std::vector<Point> points;
    for (const std::uint32_t value : values) {
      if (!merits_.try_emplace(value).second) continue;
      points.push_back(point_);
      points.back().knobs[knob_] = value;
    }
    const std::vector<double> merits = rate_(points);
    for (std::size_t i = 0; i < points.size(); ++i) {
      merits_[points[i].knobs[knob_]] = merits[i];
      if (merits[i] > merit()) best_ = points[i].knobs[knob_];
    }
    return !points.empty();
  }

  /// On each side of the best values, where the merit falls off.
  std::vector<std::uint32_t> halfway_to_neighbours() const {
    std::vector<std::uint32_t> values;
    if (!dimension_.domain.is_ordered()) return values;
    for (auto low = merits_.begin(), high = std::next(low); high != merits_.end(); low = high++) {
      const auto [worse, better] = std::minmax(low->second, high->second);
      const bool is_beside_best = low->first == best_ || high->first == best_;
      if (better == merit() && (better > worse * kGain || (is_beside_best && better > worse &&
                                                           high->first - low->first > top_ / 8)))
        values.push_back((low->first + high->first) / 2);
    }
    return values;
  }

  Point point_;
  std::uint32_t knob_;
  const Dimension& dimension_;
  const Rate& rate_;
  std::map<std::uint32_t, double> merits_;
  std::uint32_t best_;
  std::uint32_t top_;
};

std::vector<std::vector<std::uint32_t>> groups_of(const Space& space) {
  std::map<std::pair<config::Mode, std::string>, std::vector<std::uint32_t>> by_kind;
  for (std::uint32_t index = 0; index < space.branches().size(); ++index) {
    const Branch& branch = space.branches()[index];
    if (space.count_fleets(index) > 0)
      by_kind[{branch.scenario.engine.mode, branch.hardware}].push_back(index);
  }
  std::vector<std::vector<std::uint32_t>> groups;
  groups.reserve(by_kind.size());
  for (auto& [kind, branches] : by_kind) groups.push_back(std::move(branches));
  return groups;
}

}  // namespace

void Guide::for_each_fleet(const std::function<void(const Point&, double)>& visit) const {
  for (const std::uint32_t branch : branches) {
    std::vector<Point> fleets;
    space.for_each_fleet(branch, kMostFleets / branches.size(),
                         [&](const Point& fleet) { fleets.push_back(fleet); });
    const double each = space.count_fleets(branch) * space.count_settings(branch) / fleets.size();
    for (const Point& fleet : fleets) visit(fleet, each);
  }
}

Point tune_knobs(const Guide& guide, Point point, const Rate& rate, double enough,
                 const std::function<std::vector<std::uint32_t>(const Point&)>& idle) {
  const std::vector<std::uint32_t>& knobs = guide.space.branches()[point.branch].knobs;
  double merit = rate({&point, 1}).front();
  // The knob that moved last need not be tried again.
  for (std::size_t turn = 0, still = 0; still < knobs.size(); ++turn, ++still) {
    if (merit >= enough || guide.is_tired()) break;
    const std::uint32_t knob = knobs[turn % knobs.size()];
    if (std::ranges::count(idle(point), knob) > 0) continue;
    LineSearch line(guide, point, merit, knob, rate);
    line.run(enough);
    if (line.merit() > merit * kGain) still = 0;
    point.knobs[knob] = line.best();
    merit = line.merit();
  }
  return point;
}

GuidedSearch search_guided(const Space& space, const Goal& goal, const Estimator& estimator,
                           Trials& trials) {
  const config::Search& search = space.question().search;
  GuidedSearch done;
  std::vector<std::pair<double, Guide>> guides;
  for (std::vector<std::uint32_t>& branches : groups_of(space)) {
    Guide guide{.space = space,
                .goal = goal,
                .estimator = estimator,
                .trials = trials,
                .branches = std::move(branches),
                .round = static_cast<std::size_t>(search.parallelism.value_or(4)),
                .ruled_out = done.ruled_out};
    const double promise = goal.bisects_cost() ? expected_least_fleet(guide) : expected_best(guide);
    guides.emplace_back(promise, std::move(guide));
  }
  std::multimap<double, Guide*, std::greater<>> by_promise;
  for (auto& [promise, guide] : guides) by_promise.emplace(promise, &guide);

  const double scale = std::max(1.0, static_cast<double>(search.max_trials) / 320);
  const double work = std::min({std::max(space.size() * kShareOfSpace, kLeastWork) * scale,
                                kWorkPerTrial * search.max_trials, kMostWork * scale});
  double rival = 0;
  std::int64_t groups_left = std::ssize(by_promise);
  std::vector<const Guide*> searched;
  for (const auto& [promise, guide] : by_promise) {
    // The likelier group comes first, and gets the larger share.
    const double share = std::min(1.0, (goal.bisects_cost() ? 1.0 : 1.3) / groups_left--);
    const std::int64_t trials_left = search.max_trials - trials.full_runs();
    trials.allow(std::min<std::int64_t>(trials_left, std::ceil(trials_left * share)));
    const double least = std::max(work / 5, goal.bisects_cost() ? kLeastWorkOfFleet : 0);
    guide->most_work = trials.work() + std::max((work - trials.work()) * share, least);
    if (goal.bisects_cost()) {
      find_least_fleet(*guide, rival);
    } else {
      find_best_score(*guide, rival);
    }
    searched.push_back(guide);
    if (trials.full_runs_left() <= 0) done.capped.push_back(guide->branches.front());
    if (const std::vector<const Trial*> ranked = trials.ranked(); !ranked.empty())
      rival = ranked.front()->verdict.worth.first;
  }
  if (trials.ranked().empty()) try_smaller_fleets(searched);
  return done;
}

}  // namespace servecast::study::search
