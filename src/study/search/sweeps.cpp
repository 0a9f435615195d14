#include <algorithm>
#include <set>
#include <utility>

#include "base/random.h"
#include "study/search/methods.h"

namespace servecast::study::search {
namespace {

/// Random draws are from about so many fleets of a branch, at most.
constexpr double kMostDrawnFleets = 200'000;

/// Runs points a round at a time.
class Rounds {
 public:
  Rounds(const Space& space, Trials& trials, bool trims)
      : trials_(trials), size_(space.question().search.parallelism.value_or(64)), trims_(trims) {}

  void add(const Point& point) {
    waiting_.push_back(point);
    if (waiting_.size() == size_) finish();
  }

  void finish() {
    trials_.run(waiting_, Length::kFull);
    untrimmed_ += waiting_.size();
    waiting_.clear();
    if (!trims_ || untrimmed_ < 4 * kMostKept) return;
    trials_.trim(kMostKept);
    untrimmed_ = 0;
  }

 private:
  Trials& trials_;
  std::size_t size_;
  bool trims_;
  std::vector<Point> waiting_;
  std::size_t untrimmed_ = 0;
};

/// Steps to the next setting of the knobs, as an odometer does. False after the last.
bool advance(const Space& space, Point& point) {
  for (const std::uint32_t knob : space.branches()[point.branch].knobs) {
    const config::Domain& domain = space.question().knobs[knob].domain;
    point.knobs[knob] += domain.stride();
    if (point.knobs[knob] < domain.size()) return true;
    point.knobs[knob] = 0;
  }
  return false;
}

/// Draws the settings of one fleet, without replacement.
class Urn {
 public:
  explicit Urn(Point fleet) : fleet_(std::move(fleet)) {}

  const Point& fleet() const { return fleet_; }

  bool is_empty(const Space& space) const {
    double count = 1;
    for (const std::uint32_t knob : space.branches()[fleet_.branch].knobs)
      count *= space.question().knobs[knob].domain.size();
    return static_cast<double>(drawn_.size()) >= count;
  }

  Point draw(const Space& space, RandomStream& random) {
    Point point = fleet_;
    point.knobs.resize(space.question().knobs.size());
    while (true) {
      for (const std::uint32_t knob : space.branches()[point.branch].knobs)
        point.knobs[knob] = random.below(space.question().knobs[knob].domain.size());
      if (drawn_.insert(point.knobs).second) return point;
    }
  }

 private:
  Point fleet_;
  std::set<std::vector<std::uint32_t>> drawn_;
};

std::vector<Urn> shuffled_fleets(const Space& space, const Goal& goal, std::string_view mode,
                                 RandomStream& random) {
  std::vector<Urn> urns;
  for (std::uint32_t branch = 0; branch < space.branches().size(); ++branch)
    if (space.branches()[branch].document.root.find_path("engine.mode")->text == mode)
      space.for_each_fleet(branch, kMostDrawnFleets,
                           [&](const Point& fleet) { urns.emplace_back(fleet); });
  for (std::size_t i = urns.size(); i > 1; --i) std::swap(urns[i - 1], urns[random.below(i)]);
  if (goal.sizes_fleet())
    std::ranges::stable_sort(urns, {},
                             [&](const Urn& urn) { return goal.cost(space, urn.fleet()); });
  return urns;
}

}  // namespace

void search_exhaustively(const Space& space, Trials& trials) {
  Rounds rounds(space, trials, /*trims=*/true);
  for (std::uint32_t branch = 0; branch < space.branches().size(); ++branch) {
    space.for_each_fleet(branch, kInfinity, [&](Point point) {
      point.knobs.resize(space.question().knobs.size());
      for (bool has_more = true; has_more; has_more = advance(space, point)) rounds.add(point);
    });
  }
  rounds.finish();
}

void search_randomly(const Space& space, const Goal& goal, Trials& trials) {
  const Question& question = space.question();
  const std::int64_t modes = std::ssize(question.modes);
  Rounds rounds(space, trials, /*trims=*/false);
  for (std::int64_t index = 0; index < modes; ++index) {
    const std::string& mode = question.modes[index].text;
    RandomStream random(question.search.seed, mode);
    std::vector<Urn> urns = shuffled_fleets(space, goal, mode, random);
    std::int64_t left =
        std::max<std::int64_t>((question.search.max_trials + modes - 1 - index) / modes, 1);
    while (left > 0 && !urns.empty()) {
      for (auto urn = urns.begin(); urn != urns.end() && left > 0; ++urn, --left)
        rounds.add(urn->draw(space, random));
      std::erase_if(urns, [&](const Urn& urn) { return urn.is_empty(space); });
    }
  }
  rounds.finish();
}

}  // namespace servecast::study::search
