#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/limit.h"
#include "config/load.h"
#include "config/scenario.h"
#include "config/search.h"
#include "report/setup.h"
#include "study/runs/runner.h"

namespace servecast::study {

/// A deployment that had a full run.
struct Candidate {
  std::string status;    ///< `feasible`, `infeasible`, `failed` and so on
  std::string category;  ///< why it is not feasible
  std::string reason;
  double score = 0;
  double per_user = 0;  ///< the second axis of a Pareto front
  int gpus = 0;
  double cost = 0;    ///< its GPUs, or its dollars an hour if those are minimized
  double strain = 0;  ///< the worst of its figures, each over its bound
  Outcome outcome;
  Outcome lasting;  ///< of its longer run, if it had one

  /// As `make_plan` left it, and as the run described itself; unset if it could not be planned.
  std::optional<config::Scenario> scenario;
  report::Setup setup;
  config::Value configuration;  ///< for `predict`
  std::string mode;
  std::string hardware;
  std::string workers;                ///< `4 x TP 2`
  std::vector<std::string> settings;  ///< `key=value` for the other keys that were searched
  bool is_close = false;              ///< to the best, within the timing's uncertainty
  bool is_unconfirmed = false;        ///< the longer run that it needs did not end

  bool is_feasible() const { return category.empty(); }
  /// `4 x TP 2 on h200_sxm, vLLM`
  std::string layout() const;
};

/// How much of the space was spared a full run, and why.
struct Coverage {
  double size = 0;
  double without_room = 0;  ///< a worker's layout is illegal, or its memory too small
  double out_of_bounds = 0;
  std::int64_t short_only = 0;
  std::int64_t short_runs = 0;
  std::int64_t full_runs = 0;
  std::int64_t repeats = 0;
  std::map<std::string, std::int64_t> by_status;
  int max_gpus = 0;
  bool is_guided = false;

  /// Their estimates or their neighbours ranked them too low, or no trial was left.
  double unvisited() const;
};

/// Candidates are compared within these, and then across them.
struct ModeOnHardware {
  std::string mode;
  std::string hardware;

  bool has(const Candidate& candidate) const {
    return candidate.mode == mode && candidate.hardware == hardware;
  }
  bool operator==(const ModeOnHardware&) const = default;
};

struct Recommendation {
  config::Value written;  ///< the question
  std::string target;
  std::string score_label;
  config::Algorithm algorithm{};
  bool sizes_fleet = false;
  bool is_elastic = false;  ///< a fleet's size and cost are means over its run
  bool score_is_latency = false;
  std::vector<Limit> limits;
  std::vector<ModeOnHardware> kinds;  ///< those of which the space has a fleet

  std::vector<Candidate> candidates;  ///< in the order of their runs
  std::vector<std::size_t> selected;  ///< best first, or the front; empty if none is feasible
  Coverage coverage;
  std::vector<std::string> warnings;
  bool interrupted = false;
  bool lacked_memory = false;  ///< this machine did, for a run of a candidate

  /// How much more load the best holds the limits at, as a sentence; empty if that is not known.
  std::string headroom;
  std::optional<double> headroom_factor;
  std::string launch_commands;
  /// If none is feasible: what no fleet can get round, a sentence each.
  std::vector<std::string> obstacles;
  bool is_over_context = false;  ///< the first of them is that prompts exceed the context
  /// A sentence, if a router that was not searched may do better.
  std::string router_advice;

  bool is_pareto() const { return target == "pareto"; }
  const Candidate& best() const { return candidates[selected.front()]; }
};

/// Searches the deployments that `inputs` leave open. If `progress` throws an `Error` of kind
/// `kInterrupted` once a candidate has run, it returns the best so far.
Recommendation recommend(const config::Inputs& inputs, RunnerOptions options = {});

}  // namespace servecast::study
