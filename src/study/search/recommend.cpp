#include "study/search/recommend.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>
#include <set>
#include <utility>

#include "base/error.h"
#include "model/layout.h"
#include "report/figures.h"
#include "study/capacity/capacity.h"
#include "study/launch/launch.h"
#include "study/runs/lasting.h"
#include "study/runs/threads.h"
#include "study/search/advice.h"
#include "study/search/answer.h"
#include "study/search/context.h"
#include "study/search/methods.h"
#include "study/traffic.h"

namespace servecast::study {
namespace {

using config::Algorithm;
using search::Length;
using search::Point;
using search::Trial;
using Status = Outcome::Status;

/// A space this small is run whole.
constexpr double kSmallSpace = 24;
constexpr int kMostChosenGpus = 4096;

const char* status_of(const Trial& trial) {
  const std::string_view category = trial.verdict.category;
  if (category.empty()) return "feasible";
  if (category == "candidate_materialization") return "unsupported";
  if (category == "runtime_timeout") return "timed_out";
  if (category == "resource_limit") return "resource_limited";
  return category == "replay_runtime" ? "failed" : "infeasible";
}

/// Whether they are one deployment with two scheduler limits, neither of which was reached.
bool is_same_in_effect(const search::Question& question, const Trial& one, const Trial& other) {
  if (one.verdict.score != other.verdict.score || !one.point.same_fleet(other.point)) return false;
  for (std::size_t i = 0; i < question.knobs.size(); ++i) {
    const std::string& key = question.knobs[i].key;
    const bool is_limit = key.ends_with("max_sequences") || key.ends_with("max_batched_tokens");
    if (!is_limit && one.point.knobs[i] != other.point.knobs[i]) return false;
  }
  return std::ranges::all_of(one.outcome.metrics.values, [&](const auto& metric) {
    const bool is_by_wall_clock =
        metric.first == "wall_time_ms" || metric.first.ends_with("_per_s");
    return is_by_wall_clock || other.outcome.metrics[metric.first] == metric.second;
  });
}

class Recommender {
 public:
  Recommender(const config::Inputs& inputs, RunnerOptions options)
      : question_(search::read_question(inputs)),
        runner_(with_cpu_limit(std::move(options), question_.fixed.root)),
        space_(question_, runner_.planner()),
        goal_(question_, settled_example()) {}

  Recommendation run() && {
    const config::Search& search = question_.search;
    const bool chooses_budget = question_.is_by_flags && !search.max_candidate_gpus;
    if (search.algorithm == Algorithm::kGuided || chooses_budget)
      estimator_.emplace(space_, runner_);
    if (chooses_budget && estimator_ && goal_.sizes_fleet()) {
      const double ample = std::min<double>(4 * estimator_->gpus_for_load(), kMostChosenGpus);
      space_.set_max_gpus(std::max<int>(space_.max_gpus(), std::bit_ceil<unsigned>(ample)));
    }
    space_.require_candidates();

    search::Trials trials(space_, goal_, runner_, estimator_ ? &*estimator_ : nullptr);
    result_.interrupted = is_interrupted([&] { explore(trials); });
    if (result_.interrupted && trials.full_runs() == 0)
      throw Error(Error::Kind::kInterrupted, "interrupted");
    if (search.algorithm == Algorithm::kExhaustive) trials.trim(search::kMostKept);
    describe_question(trials);
    describe_trials(trials);
    describe_lost_runs(trials);
    if (result_.selected.empty()) {
      find_obstacles();
      prolong_nearest();
    } else if (!result_.is_pareto()) {
      describe_best();
      mark_close();
    }
    if (estimator_) result_.router_advice = search::unsearched_routers(space_, *estimator_);
    return std::move(result_);
  }

 private:
  template <typename Work>
  static bool is_interrupted(Work work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::kInterrupted) throw;
      return true;
    }
    return false;
  }

  /// A candidate whose trace has been read, so that a bad one is an error and not a row.
  config::Scenario settled_example() {
    config::Scenario scenario = space_.branches().front().scenario;
    if (const auto& trace = runner_.planner().trace(scenario, runner_.options().progress))
      settle_trace(scenario, *trace);
    return scenario;
  }

  void explore(search::Trials& trials) {
    const config::Search& search = question_.search;
    if (search.algorithm == Algorithm::kRandom) {
      search::search_randomly(space_, goal_, trials);
    } else if (search.algorithm == Algorithm::kExhaustive || !estimator_ ||
               space_.size() <= std::min<double>(kSmallSpace, search.max_trials)) {
      search::search_exhaustively(space_, trials);
    } else {
      result_.coverage.is_guided = true;
      const search::GuidedSearch done = search::search_guided(space_, goal_, *estimator_, trials);
      result_.coverage.out_of_bounds = done.ruled_out;
      warn_of_cap(done.capped);
    }
  }

  ModeOnHardware kind_at(std::uint32_t index) const {
    const search::Branch& branch = space_.branches()[index];
    return {branch.document.root.find_path("engine.mode")->text, branch.hardware};
  }

  void warn_of_cap(const std::vector<std::uint32_t>& branches) {
    if (branches.empty()) return;
    std::vector<std::string> names;
    for (const std::uint32_t branch : branches) {
      const ModeOnHardware kind = kind_at(branch);
      names.push_back(fmt::format("{} on {}", kind.mode, kind.hardware));
    }
    result_.warnings.push_back(
        fmt::format("optimizer.max_trials ({}) ended the search of {}; more trials may do better.",
                    question_.search.max_trials, fmt::join(names, " and ")));
  }

  /// A short run that breaks off costs a candidate its full one, and leaves no row.
  void describe_lost_runs(const search::Trials& trials) {
    std::vector<const Trial*> lost;
    for (const Trial& trial : trials.all()) {
      result_.lacked_memory |= trial.outcome.status == Status::kOutOfMemory ||
                               trial.lasting.status == Status::kOutOfMemory;
      if (trial.length != Length::kFull && broke_off(trial.outcome)) lost.push_back(&trial);
    }
    if (lost.empty()) return;
    result_.warnings.push_back(
        fmt::format("{} failed, so a better candidate may have been missed: {}.",
                    report::counted(std::ssize(lost), "short run"), lost.front()->outcome.error));
  }

  void describe_question(const search::Trials& trials) {
    result_.written = question_.written;
    result_.target = goal_.target();
    result_.score_label = goal_.label();
    result_.algorithm = question_.search.algorithm;
    result_.sizes_fleet = goal_.sizes_fleet();
    result_.is_elastic = question_.is_elastic;
    result_.score_is_latency = goal_.is_latency();
    result_.limits = goal_.limits();
    for (std::uint32_t branch = 0; branch < space_.branches().size(); ++branch)
      if (std::ranges::count(result_.kinds, kind_at(branch)) == 0 &&
          space_.count_fleets(branch) > 0)
        result_.kinds.push_back(kind_at(branch));
    std::ranges::copy(space_.warnings(), std::back_inserter(result_.warnings));
    std::ranges::copy(trials.unused_keys(), std::back_inserter(result_.warnings));

    Coverage& coverage = result_.coverage;
    coverage.size = space_.size(/*with_problems=*/true);
    coverage.without_room = coverage.size - space_.size();
    coverage.out_of_bounds = std::floor(coverage.out_of_bounds);
    coverage.max_gpus = space_.max_gpus();
    coverage.full_runs = trials.full_runs();
    coverage.repeats = trials.repeats();
    std::set<Point> short_only;
    for (const Trial& trial : trials.all()) {
      if (trial.length == Length::kFull) {
        ++coverage.by_status[status_of(trial)];
        continue;
      }
      ++coverage.short_runs;
      if (!trials.find(trial.point, Length::kFull)) short_only.insert(trial.point);
    }
    coverage.short_only = std::ssize(short_only);
    coverage.out_of_bounds +=
        std::min(0.0, coverage.size - coverage.without_room - coverage.out_of_bounds -
                          coverage.short_only - coverage.full_runs);
    coverage.out_of_bounds = std::max(coverage.out_of_bounds, 0.0);
  }

  std::string describe_workers(const Point& point) const {
    const config::Engine& engine = space_.branches()[point.branch].scenario.engine;
    std::string text;
    for (std::size_t pool = 0; pool < engine.workers.size(); ++pool) {
      const search::Layout& layout = space_.shape(point, pool).layout;
      const std::optional<model::AfdLayout>& afd = layout.afd;
      text += fmt::format("{}{}{}{} x {}", pool > 0 ? " + " : "", point.replicas.at(pool),
                          engine.hands_off() ? " " : "",
                          engine.hands_off() ? config::name_of(engine.workers[pool].role) : "",
                          afd ? fmt::format("{}A{}F nodes, TP {}, EP {}", afd->attention_nodes,
                                            afd->ffn_nodes, afd->attention_tensor, afd->ffn_expert)
                              : model::describe(layout.sizes));
    }
    return text;
  }

  Candidate describe(const Trial& trial) {
    const search::Branch& branch = space_.branches()[trial.point.branch];
    Candidate candidate{.status = status_of(trial),
                        .category = std::string(trial.verdict.category),
                        .reason = trial.verdict.reason,
                        .score = trial.verdict.score,
                        .per_user = trial.verdict.worth.second,
                        .gpus = trial.gpus,
                        .cost = trial.cost,
                        .strain = trial.verdict.strain,
                        .outcome = trial.outcome,
                        .lasting = trial.lasting,
                        .mode = kind_at(trial.point.branch).mode,
                        .hardware = branch.hardware,
                        .workers = describe_workers(trial.point),
                        .settings = branch.settings,
                        .is_unconfirmed = trial.is_unconfirmed};
    for (const std::uint32_t knob : branch.knobs)
      if (std::ranges::count(trial.idle_knobs, knob) == 0)
        candidate.settings.push_back(
            search::describe_setting(question_.knobs[knob], trial.point.knobs[knob]));
    const Status status = trial.outcome.status;
    if (status == Status::kRefused || status == Status::kNoRoom) return candidate;
    std::vector<config::IdleKey> idle;
    config::Scenario& scenario = candidate.scenario.emplace(space_.scenario(trial.point, idle));
    candidate.setup = runner_.planner().plan(scenario).setup;
    candidate.configuration = config::resolved_document(scenario);
    return candidate;
  }

  void describe_trials(const search::Trials& trials) {
    std::vector<const Trial*> rows;
    std::map<const Trial*, std::size_t> row_of;
    for (const Trial& trial : trials.all()) {
      if (trial.length != Length::kFull || trial.is_trimmed) continue;
      row_of[&trial] = rows.size();
      rows.push_back(&trial);
    }
    result_.candidates.resize(rows.size());
    on_threads(rows.size(), runner_.options().threads, ignore_progress,
               [&](std::size_t i, const Progress&) { result_.candidates[i] = describe(*rows[i]); });
    std::vector<const Trial*> kept;
    for (const Trial* trial : trials.ranked()) {
      const auto is_twin = [&](const Trial* other) {
        return is_same_in_effect(question_, *trial, *other);
      };
      if (std::ranges::any_of(kept, is_twin)) continue;
      kept.push_back(trial);
      result_.selected.push_back(row_of.at(trial));
    }
    if (!kept.empty()) best_ = kept.front()->point;
  }

  /// Errors in timing can turn the order of two candidates round.
  void mark_close() {
    const Candidate& best = result_.best();
    double doubt = 1;
    if (const auto& factors = best.setup.trust.factors) {
      const report::Interval& interval = goal_.is_about_ttft() ? factors->ttft : factors->tpot;
      doubt = std::sqrt(interval.high / interval.low);
    }
    // A price is exact. The best costs more only once an error has used up its margin.
    if (goal_.bisects_cost()) {
      const double share_used =
          std::max(best.strain, 1 / result_.headroom_factor.value_or(search::kInfinity));
      doubt = std::max(doubt * share_used, 1.0);
    }
    for (const std::size_t row : result_.selected | std::views::drop(1)) {
      Candidate& other = result_.candidates[row];
      // Scores that are minimized are negative.
      other.is_close =
          other.is_unconfirmed == best.is_unconfirmed &&
          (best.score < 0 ? other.score >= best.score * doubt : other.score * doubt >= best.score);
    }
  }

  void describe_best() {
    std::vector<config::IdleKey> idle;
    config::Scenario scenario = space_.scenario(best_, idle);
    const Plan plan = runner_.planner().plan(scenario);
    try {
      result_.launch_commands = launch_commands(scenario, plan);
    } catch (const Error& error) {
      result_.warnings.push_back(fmt::format("There is no launch command: {}", error.what()));
    }
    const Candidate& best = result_.best();
    if (std::string barred = search::barred_by_context(space_, goal_, best.cost, runner_.planner());
        !barred.empty())
      result_.warnings.push_back(std::move(barred));
    const bool has_limits = !goal_.limits().empty() || goal_.sizes_fleet();
    if (result_.interrupted || !has_limits || best.is_unconfirmed) return;
    try {
      const Headroom headroom = find_headroom(scenario, goal_.limits(), runner_);
      result_.headroom = headroom.sentence;
      result_.headroom_factor = headroom.factor;
    } catch (const Error& error) {
      result_.interrupted = error.kind() == Error::Kind::kInterrupted;
      if (!result_.interrupted)
        result_.warnings.push_back(fmt::format("The headroom is unknown: {}.", error.what()));
    }
  }

  /// So that the limits which it is said to hold are ones that last.
  void prolong_nearest() {
    const Candidate* nearest = featured(result_);
    if (result_.interrupted || !goal_.must_last() || nearest == nullptr || !nearest->scenario ||
        nearest->lasting.status != Status::kNotRun || nearest->outcome.overload > 0)
      return;
    const Job job{.scenario = *nearest->scenario, .limits = goal_.limits()};
    Candidate& row = result_.candidates[nearest - result_.candidates.data()];
    result_.interrupted =
        is_interrupted([&] { row.lasting = run_lasting(job, row.outcome, runner_); });
  }

  void find_obstacles() {
    if (result_.interrupted) return;
    if (!estimator_) estimator_.emplace(space_, runner_);
    if (std::string over = search::over_context(space_, goal_, *estimator_); !over.empty()) {
      result_.obstacles.push_back(std::move(over));
      result_.is_over_context = true;
    }
    for (std::size_t i = 0; i < goal_.limits().size(); ++i) {
      const Limit& limit = goal_.limits()[i];
      // A run outweighs an estimate.
      const auto holds = [&](const Candidate& candidate) {
        const std::vector<double>& reached_ms = candidate.outcome.reached_ms;
        return !reached_ms.empty() && reached_ms[i] <= limit.bound_ms;
      };
      if (std::ranges::any_of(result_.candidates, holds)) continue;
      std::string text = search::missed_when_idle(space_, *estimator_, limit);
      if (!text.empty() && std::ranges::count(result_.obstacles, text) == 0)
        result_.obstacles.push_back(std::move(text));
    }
  }

  search::Question question_;
  Runner runner_;
  search::Space space_;
  search::Goal goal_;
  std::optional<search::Estimator> estimator_;
  Point best_;
  Recommendation result_;
};

}  // namespace

std::string Candidate::layout() const {
  return fmt::format("{} on {}{}{}", workers, hardware, setup.backend.empty() ? "" : ", ",
                     setup.backend);
}

double Coverage::unvisited() const {
  return std::max(0.0, size - without_room - out_of_bounds - short_only - full_runs);
}

Recommendation recommend(const config::Inputs& inputs, RunnerOptions options) {
  return Recommender(inputs, std::move(options)).run();
}

}  // namespace servecast::study
