#include "report/record_run.h"

#include <algorithm>
#include <utility>

#include "cluster/observers.h"
#include "cluster/replay.h"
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

}  // namespace

RunRecord record_run(const cluster::Deployment& deployment, workload::PrefixTree& tree,
                     workload::Workload& workload, const RunOptions& options) {
  Recorder recorder(deployment, options.front_end, workload.planned_requests());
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
  RunRecord record = std::move(recorder).finish();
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

}  // namespace servecast::report
