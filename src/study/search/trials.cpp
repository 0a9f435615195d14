#include "study/search/trials.h"

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>

#include "base/error.h"
#include "study/runs/lasting.h"
#include "study/runs/threads.h"

namespace servecast::study::search {
namespace {

using Status = Outcome::Status;

/// Fewer than this many requests say too little.
constexpr std::int64_t kFewestEnds = 96;
/// Reading and planning a candidate, in full runs.
constexpr double kOverhead = 0.03;

Verdict verdict_on_failure(const Outcome& outcome) {
  std::string_view category = "replay_runtime";
  if (outcome.status == Status::kTimedOut) category = "runtime_timeout";
  if (outcome.status == Status::kOutOfMemory) category = "resource_limit";
  if (outcome.status == Status::kRefused) category = "candidate_materialization";
  if (outcome.status == Status::kNoRoom) category = "kv_capacity";
  return {.category = category, .reason = outcome.error, .strain = kInfinity, .is_lost = true};
}

std::vector<const Trial*> front_of(std::vector<const Trial*> feasible) {
  std::ranges::stable_sort(feasible, std::greater{}, [](const Trial* trial) {
    return std::pair(trial->verdict.worth.second, trial->verdict.worth.first);
  });
  std::vector<const Trial*> front;
  for (const Trial* trial : feasible) {
    const Worth own = trial->verdict.worth;
    const Worth last = front.empty() ? Worth{-1} : front.back()->verdict.worth;
    if (own.first > last.first || (own.first == last.first && own.second == last.second))
      front.push_back(trial);
  }
  std::ranges::stable_sort(front, {},
                           [](const Trial* trial) { return trial->verdict.worth.second; });
  return front;
}

}  // namespace

struct Trials::Pending {
  Trial trial;
  Point plain;  // with each idle knob at its first value
  std::optional<Job> job{};
  std::vector<config::IdleKey> idle{};
  double share = 1;  // of the traffic
};

bool ranks_before(const Goal& goal, const Trial& one, const Trial& other) {
  const auto key = [&](const Trial& trial) {
    const Metrics& metrics = trial.outcome.metrics;
    const std::optional<double> goodput = metrics.find("goodput_output_throughput_tok_s");
    const double e2e_ms = goal.sizes_fleet() ? metrics["mean_e2e_latency_ms"] : 0;
    // Without an SLA there is no goodput. Room under the limits and speed then count alike.
    return std::tuple(-trial.verdict.score, trial.gpus,
                      goal.sizes_fleet() ? -goodput.value_or(0) : 0,
                      goodput ? 0 : trial.verdict.strain * e2e_ms, e2e_ms);
  };
  return key(one) == key(other) ? one.point < other.point : key(one) < key(other);
}

std::optional<Opening> Trials::opening(const Point& point, const config::Scenario& scenario,
                                       Length length) const {
  // An opening says nothing of what a planner or a fault does later.
  const bool changes = space_.question().is_elastic || !scenario.faults.empty();
  if (length == Length::kFull || estimator_ == nullptr || changes) return std::nullopt;
  const Demand& demand = estimator_->demand(point);
  const config::Traffic& traffic = scenario.traffic;
  const std::int64_t counted = count_requests(traffic);
  Opening opening{.requests = counted > 0 ? counted : static_cast<std::int64_t>(demand.requests)};
  if (demand.slots > 0) opening.slots = traffic.agents.lanes.value_or(traffic.load.concurrency);
  const std::int64_t share = opening.requests / (length == Length::kGlance ? 20 : 5);
  opening.ends = std::max({share, kFewestEnds, std::min(2 * opening.slots, opening.requests / 2)});
  if (!demand.is_fixed || 2 * opening.ends > opening.requests) return std::nullopt;
  return opening;
}

Job Trials::job_of(const Point& point, std::vector<config::IdleKey>& idle) const {
  return {.scenario = space_.scenario(point, idle),
          .timeout_seconds = space_.question().search.candidate_timeout_seconds,
          .limits = goal_.limits(),
          .must_hold_context = true};
}

Trials::Pending Trials::prepare(const Point& point, Length length) const {
  Pending pending{{point, Length::kFull, space_.gpus(point), goal_.cost(space_, point)}, point};
  const Question& question = space_.question();
  try {
    Job job = job_of(point, pending.idle);
    job.opening = opening(point, job.scenario, length);
    if (job.opening) {
      pending.trial.length = length;
      pending.share = static_cast<double>(job.opening->ends) / job.opening->requests;
    }
    pending.job = std::move(job);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::kInterrupted) throw;
    pending.trial.outcome = refusal(error);
  }
  for (const std::uint32_t knob : space_.branches()[point.branch].knobs) {
    const Dimension& dimension = question.knobs[knob];
    const std::string_view name = dimension.group.empty() ? dimension.key : dimension.group;
    if (std::ranges::count(pending.idle, name, &config::IdleKey::key) == 0) continue;
    pending.trial.idle_knobs.push_back(knob);
    pending.plain.knobs[knob] = 0;
  }
  return pending;
}

const Trial* Trials::find(const Point& point, Length length) const {
  const auto found = known_.find({point, length});
  return found == known_.end() ? nullptr : found->second;
}

std::vector<const Trial*> Trials::run(std::span<const Point> points, Length length) {
  std::vector<const Point*> unknown;
  for (const Point& point : points)
    if (!find(point, length)) unknown.push_back(&point);
  std::vector<Pending> prepared(unknown.size());
  const RunnerOptions& options = runner_.options();
  on_threads(unknown.size(), options.threads, options.progress,
             [&](std::size_t i, const Progress&) { prepared[i] = prepare(*unknown[i], length); });

  std::vector<Pending> batch;
  std::vector<Job> jobs;
  std::set<Point> in_batch;
  std::vector<std::pair<Point, Length>> meant;
  std::int64_t left = full_runs_left();
  for (Pending& pending : prepared) {
    meant.emplace_back(pending.plain, pending.trial.length);
    if (find(pending.plain, pending.trial.length) != nullptr || in_batch.contains(pending.plain)) {
      ++repeats_;
    } else if (pending.trial.length != Length::kFull || left-- > 0) {
      in_batch.insert(pending.plain);
      if (pending.job) jobs.push_back(std::move(*pending.job));
      batch.push_back(std::move(pending));
    }
  }
  std::vector<Outcome> outcomes;
  try {
    runner_.run(jobs, outcomes);
  } catch (const Error&) {
    record(batch, jobs, outcomes);
    throw;
  }
  const std::size_t first_new = trials_.size();
  record(batch, jobs, outcomes);
  if (goal_.must_last()) confirm_leaders(first_new);

  for (std::size_t i = 0; i < unknown.size(); ++i)
    if (const Trial* trial = find(meant[i].first, meant[i].second))
      known_[{*unknown[i], length}] = trial;
  std::vector<const Trial*> results;
  results.reserve(points.size());
  for (const Point& point : points) results.push_back(find(point, length));
  return results;
}

void Trials::record(std::vector<Pending>& batch, std::span<const Job> jobs,
                    std::vector<Outcome>& outcomes) {
  std::size_t next = 0;
  for (Pending& pending : batch) {
    Trial& trial = pending.trial;
    if (pending.job) trial.outcome = std::move(outcomes[next++]);
    if (trial.outcome.status == Status::kNotRun) continue;
    trial.verdict = trial.outcome.status == Status::kDone ? goal_.judge(trial.outcome, trial.cost)
                                                          : verdict_on_failure(trial.outcome);
    trial.is_unconfirmed = goal_.must_last() && trial.is_feasible() &&
                           needs_lasting(jobs[next - 1].scenario.traffic, trial.outcome);
    full_runs_ += trial.length == Length::kFull ? 1 : 0;
    work_ += pending.share + kOverhead;
    ++prepared_;
    for (config::IdleKey& idle : pending.idle) {
      Use& use = idle_keys_[idle.key];
      ++use.idle_in;
      if (use.complaint.empty()) use.complaint = std::move(idle.complaint);
    }
    const Trial& kept = trials_.emplace_back(std::move(trial));
    known_[{pending.plain, kept.length}] = &kept;
  }
}

/// A longer run is dear, so only those get one that could be an answer.
void Trials::confirm_leaders(std::size_t first_new) {
  std::vector<Trial*> feasible;
  for (std::size_t i = first_new; i < trials_.size(); ++i)
    if (trials_[i].is_feasible()) feasible.push_back(&trials_[i]);
  std::ranges::sort(feasible, [&](const Trial* one, const Trial* other) {
    return ranks_before(goal_, *one, *other);
  });
  for (Trial* trial : feasible) {
    const Branch& branch = space_.branches()[trial->point.branch];
    const std::pair kind(branch.scenario.engine.mode, branch.hardware);
    const auto leader = leaders_.find(kind);
    if (leader != leaders_.end() && ranks_before(goal_, leader->second, *trial)) {
      trial->is_unconfirmed &= leader->second.is_unconfirmed;
      continue;
    }
    confirm(*trial);
    // Any candidate may be on a front.
    if (trial->is_feasible() && goal_.kind() != Goal::Kind::kPareto) leaders_[kind] = *trial;
  }
}

void Trials::confirm(Trial& trial) {
  std::vector<config::IdleKey> idle;
  trial.lasting = run_lasting(job_of(trial.point, idle), trial.outcome, runner_);
  trial.is_unconfirmed = broke_off(trial.lasting);
  if (trial.lasting.status != Status::kDone) return;
  const Verdict verdict = goal_.judge(trial.lasting, trial.cost);
  if (verdict.is_feasible()) return;
  trial.verdict.category = verdict.category;
  trial.verdict.reason = describe_lasting(trial.lasting, verdict.reason);
  trial.verdict.strain = verdict.strain;
}

std::vector<const Trial*> Trials::ranked() const {
  std::vector<const Trial*> feasible;
  for (const Trial& trial : trials_)
    if (trial.is_feasible() && !trial.is_trimmed) feasible.push_back(&trial);
  std::ranges::sort(feasible, [&](const Trial* one, const Trial* other) {
    return ranks_before(goal_, *one, *other);
  });
  const auto unconfirmed = std::ranges::stable_partition(
      feasible, [](const Trial* trial) { return !trial->is_unconfirmed; });
  if (goal_.kind() != Goal::Kind::kPareto) return feasible;
  if (unconfirmed.size() < feasible.size()) feasible.erase(unconfirmed.begin(), feasible.end());
  return front_of(std::move(feasible));
}

void Trials::trim(std::size_t most) {
  std::vector<const Trial*> best = ranked();
  // A tenth of the room is for the nearest misses, which an answer needs.
  best.resize(std::min(best.size(), most - (most / 10)));
  std::set<const Trial*> kept(best.begin(), best.end());
  const double best_cost = best.empty() ? kInfinity : best[0]->cost;
  std::vector<Trial*> others;
  for (Trial& trial : trials_)
    if (!trial.is_trimmed && !kept.contains(&trial)) others.push_back(&trial);
  std::ranges::stable_sort(others, {}, [&](const Trial* trial) {
    return std::tuple(trial->is_feasible(), trial->cost >= best_cost, trial->verdict.strain,
                      -trial->verdict.score);
  });
  for (std::size_t i = most - best.size(); i < others.size(); ++i) {
    others[i]->outcome = {others[i]->outcome.status};
    others[i]->verdict.reason = {};
    others[i]->is_trimmed = true;
  }
}

std::vector<std::string> Trials::unused_keys() const {
  std::vector<std::string> complaints;
  for (const auto& [key, use] : idle_keys_)
    if (use.idle_in == prepared_ && !use.complaint.empty() &&
        space_.question().written.find_path(key) != nullptr)
      complaints.push_back(use.complaint);
  return complaints;
}

}  // namespace servecast::study::search
