#include "report/record_run.h"

#include "cluster/observers.h"
#include "cluster/replay.h"
#include "report/recorder.h"

namespace servecast::report {

RunRecord record_run(const cluster::Deployment& deployment, workload::PrefixTree& tree,
                     workload::Workload& workload, const RunOptions& options) {
  Recorder recorder(deployment, options.front_end, workload.planned_requests());
  std::vector<cluster::Observer*> all = options.observers;
  all.insert(all.begin(), &recorder);
  cluster::Observers several(std::move(all));
  cluster::Observer& observer =
      options.observers.empty() ? static_cast<cluster::Observer&>(recorder) : several;
  cluster::Cluster cluster(deployment, tree, observer);
  const bool capped = cluster::replay(cluster, workload, options.cap, options.progress);
  RunRecord record = std::move(recorder).finish();
  if (capped) record.end = options.cap;
  return record;
}

}  // namespace servecast::report
