#include "report/record_run.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "cluster/observers.h"
#include "cluster/replay.h"
#include "cluster/replay_apart.h"
#include "report/recorder.h"
#include "workload/agents/agent_log.h"

namespace servecast::report {
namespace {

void add_agents(RunRecord& record, std::shared_ptr<const workload::AgentLog> agents,
                const WarmupTotals& warmup) {
  record.agents = std::move(agents);
  const workload::AgentLog& log = *record.agents;
  if (log.profile && log.profile->finished != kNever) {
    record.end = log.profile->finished;
    // The front end's delay may put an answer later.
    for (const RequestRecord& request : record.requests)
      record.end = std::max(record.end, request.end);
  }
  if (log.warmup) split_warmup(record, warmup, log.start == kNever ? record.end : log.start);
}

/// The recorders of one run, and the record that they write.
class Recorders {
 public:
  Recorders(const cluster::Deployment& deployment, const workload::Workload& workload,
            const RunOptions& options)
      : deployment_(deployment), workload_(workload), options_(options) {}

  /// Shares come in order, and so do lanes.
  Recorder& add(cluster::Share share, std::size_t lane) {
    if (lane == gaps_.size()) gaps_.emplace_back();
    Recorder& recorder =
        recorders_.emplace_back(deployment_, options_.front_end, record_, gaps_[lane], share);
    recorder.reserve(workload_.planned_requests());
    return recorder;
  }

  void make_room(std::size_t requests) { recorders_.front().make_room(requests); }

  RunRecord finish() && {
    for (Recorder& recorder : recorders_) recorder.finish();
    std::ranges::stable_sort(record_.setbacks, {}, &Setback::request);
    for (std::size_t lane = 1; lane < gaps_.size(); ++lane) gaps_.front().add(gaps_[lane]);
    GapStatistics gaps(gaps_.front());
    for (const Recorder& recorder : recorders_) recorder.add_gaps_to(gaps);
    record_.itl_ms = gaps.gaps_ms();
    record_.user_throughput = gaps.tokens_per_second();
    return std::move(record_);
  }

 private:
  const cluster::Deployment& deployment_;
  const workload::Workload& workload_;
  const RunOptions& options_;
  RunRecord record_;
  std::deque<GapHistogram> gaps_;  // by lane
  std::deque<Recorder> recorders_;
};

RunRecord record_apart(const cluster::Deployment& deployment, workload::PrefixTree& tree,
                       workload::Workload& workload, const RunOptions& options) {
  Recorders recorders(deployment, workload, options);
  const cluster::ApartEnd end = cluster::replay_apart(
      deployment, tree, workload,
      {.cap = options.cap,
       .threads = static_cast<std::size_t>(options.threads),
       .observer_of = [&](cluster::Share share, std::size_t lane) -> cluster::Observer& {
         return recorders.add(share, lane);
       },
       .on_requests = [&](std::size_t requests) { recorders.make_room(requests); },
       .progress = options.progress});
  RunRecord record = std::move(recorders).finish();
  record.tiers = end.tiers;
  if (end.capped) record.end = options.cap;
  return record;
}

RunRecord record_together(const cluster::Deployment& deployment, workload::PrefixTree& tree,
                          workload::Workload& workload, const RunOptions& options) {
  Recorders recorders(deployment, workload, options);
  Recorder& recorder = recorders.add({}, 0);
  std::vector<cluster::Observer*> all = options.observers;
  all.insert(all.begin(), &recorder);
  cluster::Observers several(std::move(all));
  cluster::Observer& observer =
      options.observers.empty() ? static_cast<cluster::Observer&>(recorder) : several;
  cluster::Cluster cluster(deployment, tree, observer);
  observer.on_run(cluster, workload);
  const bool capped =
      cluster::replay(cluster, workload, options.cap, options.progress, options.most_ends);
  const WarmupTotals warmup = recorder.warmup();
  RunRecord record = std::move(recorders).finish();
  record.tiers = cluster.tier_totals();
  const std::shared_ptr<const workload::AgentLog> agents = workload.agent_log();
  if (capped && options.cap != kNever)
    record.end = (agents ? agents->start : Time{}) + options.cap.time_since_epoch();
  const Time cap = record.end;
  if (agents) add_agents(record, agents, warmup);
  const Time end = std::max(cluster.now(), record.start() + record.end.time_since_epoch());
  observer.on_finish(capped ? cap : end, capped);
  return record;
}

}  // namespace

RunRecord record_run(const cluster::Deployment& deployment, workload::PrefixTree& tree,
                     workload::Workload& workload, const RunOptions& options) {
  // Observers, and a count of ends, need all workers at one time.
  const bool apart = options.observers.empty() && options.most_ends == INT64_MAX &&
                     cluster::can_replay_apart(deployment, workload);
  return (apart ? record_apart : record_together)(deployment, tree, workload, options);
}

}  // namespace servecast::report
