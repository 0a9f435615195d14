#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "cluster/deployment.h"
#include "cluster/observer.h"
#include "report/trace/trace_events.h"

namespace servecast::report {

/// Writes `trace.json`: passes and transfers as a run goes, and then its requests.
class TraceWriter final : public cluster::Observer {
 public:
  /// `sink` outlives it.
  TraceWriter(const cluster::Deployment& deployment, const Sink& sink);

  void on_run(cluster::Cluster& cluster, workload::Workload& /*clients*/) override {
    cluster_ = &cluster;
  }
  void on_placement(workload::RequestId id, const cluster::Rank& rank) override;
  void on_plan(const cluster::Rank& rank, const engine::Pass& pass, Time now) override;
  void on_pass_end(const cluster::Rank& rank, const engine::Pass& pass, FineTime end,
                   FineTime received) override;
  void on_pass_lost(const cluster::Rank& rank, const engine::Pass& pass, Time now) override;
  void on_worker(const cluster::WorkerChange& change) override;
  void on_send(workload::RequestId id, double bytes, Time now) override;
  void on_sent(workload::RequestId id, Time now) override;
  void on_tier_job(const kv::Job& job, Time now) override;
  void on_finish(Time end, bool capped) override;

  /// Adds the requests of the run that it watched, and ends the document.
  void finish(const Prediction& prediction);

 private:
  /// Passes in a row that only decoded, each for as many requests.
  struct Decodes {
    Time start{};
    Time end{};
    std::int64_t passes = 0;
    std::int64_t requests = 0;
  };
  /// The passes of a pipeline overlap, so they take turns among as many lanes as it has stages.
  struct Lane {
    TraceEvents::Thread thread;
    Decodes unwritten{};
  };
  struct RankTracks {
    std::vector<Lane> lanes;
    std::int64_t next_pass = 0;
    Time last_end{};
  };
  /// From when a part of a request's KV leaves until none is under way.
  struct Send {
    Time start{};
    double bytes = 0;
    int parts = 0;
  };

  RankTracks& tracks_of(const cluster::Rank& rank);
  void add_decodes(Lane& lane, const Decodes& decodes);
  void write_decodes(Lane& lane);
  void write_send(workload::RequestId id, const Send& send, Time end);

  TraceEvents events_;
  cluster::Cluster* cluster_ = nullptr;
  // For the serving and the prefill pool.
  std::array<int, 2> stages_;
  std::array<std::vector<RankTracks>, 2> ranks_;
  std::vector<std::uint32_t> prefill_worker_;  // by request
  std::map<workload::RequestId, Send> sends_;
  /// By role and worker: the slice of one that does not simply serve, and its name.
  std::map<std::pair<engine::Role, std::uint32_t>, std::pair<TraceEvents::Track, std::string_view>>
      states_;
  Time end_{};
};

/// Adds a slice for each request of `prediction`. Those that never ended last until `end`.
void trace_requests(const Prediction& prediction, Time end, TraceEvents& events);

}  // namespace servecast::report
