#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "study/runs/runner.h"
#include "study/search/goal.h"
#include "study/search/space.h"

namespace servecast::study::search {

/// How much of the traffic a run takes. Short traffic is always run in full.
enum class Length : std::uint8_t { kGlance, kShort, kFull };

/// One run of one candidate.
struct Trial {
  Point point;
  Length length = Length::kFull;
  int gpus = 0;
  double cost = 0;
  Outcome outcome{};
  Outcome lasting{};  ///< of its longer run, if it had one
  Verdict verdict{};
  std::vector<std::uint32_t> idle_knobs{};  ///< those that its other keys leave without effect
  bool is_trimmed = false;                  ///< its outcome has been dropped, to save memory
  /// It may lead, and the longer run that would show whether it lasts did not end.
  bool is_unconfirmed = false;

  bool is_feasible() const { return length == Length::kFull && verdict.is_feasible(); }
};

/// Runs candidates, each at most once at each length, and keeps the results.
class Trials {
 public:
  /// Without an `estimator` every run is full.
  Trials(const Space& space, const Goal& goal, Runner& runner, const Estimator* estimator)
      : space_(space), goal_(goal), runner_(runner), estimator_(estimator) {}

  /// One for each point; null where no full run is left.
  std::vector<const Trial*> run(std::span<const Point> points, Length length);
  const Trial* run(const Point& point, Length length) { return run({&point, 1}, length).front(); }
  const Trial* find(const Point& point, Length length) const;

  /// How many more full runs it may make.
  void allow(std::int64_t full_runs) { most_full_runs_ = full_runs_ + full_runs; }
  std::int64_t full_runs_left() const { return most_full_runs_ - full_runs_; }
  std::int64_t full_runs() const { return full_runs_; }
  std::int64_t repeats() const { return repeats_; }
  /// In full runs.
  double work() const { return work_; }

  const std::deque<Trial>& all() const { return trials_; }
  /// The feasible ones, best first and unconfirmed last; or the front, by rising speed per user,
  /// which is of unconfirmed ones only if there are no others.
  std::vector<const Trial*> ranked() const;
  /// Drops the outcomes of all but the best `most`.
  void trim(std::size_t most);
  /// What `predict` would have said of the keys that no candidate had a use for.
  std::vector<std::string> unused_keys() const;

 private:
  struct Pending;
  struct Use {
    std::int64_t idle_in = 0;
    std::string complaint;
  };

  Pending prepare(const Point& point, Length length) const;
  std::optional<Opening> opening(const Point& point, const config::Scenario& scenario,
                                 Length length) const;
  void record(std::vector<Pending>& batch, std::span<const Job> jobs,
              std::vector<Outcome>& outcomes);
  Job job_of(const Point& point, std::vector<config::IdleKey>& idle) const;
  void confirm_leaders(std::size_t first_new);
  void confirm(Trial& trial);

  const Space& space_;
  const Goal& goal_;
  Runner& runner_;
  const Estimator* estimator_;
  std::deque<Trial> trials_;
  std::map<std::pair<Point, Length>, const Trial*> known_;
  /// The best of each mode and hardware that is not known to miss in a longer run.
  std::map<std::pair<config::Mode, std::string>, Trial> leaders_;
  std::map<std::string, Use> idle_keys_;
  std::int64_t prepared_ = 0;
  std::int64_t full_runs_ = 0;
  std::int64_t most_full_runs_ = INT64_MAX;
  std::int64_t repeats_ = 0;
  double work_ = 0;
};

/// Whether feasible `one` ranks before feasible `other`.
bool ranks_before(const Goal& goal, const Trial& one, const Trial& other);

}  // namespace servecast::study::search
