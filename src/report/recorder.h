#pragma once

#include <memory>
#include <optional>
#include <unordered_set>
#include <vector>

#include "base/slab.h"
#include "cluster/deployment.h"
#include "cluster/observer.h"
#include "cluster/share.h"
#include "report/gap_log.h"
#include "report/run_record.h"
#include "report/split_warmup.h"

namespace servecast::report {

/// Turns a cluster's facts into a `RunRecord`. The recorders of different shares may write to one
/// record at once, if it has room for their requests.
class Recorder final : public cluster::Observer {
 public:
  Recorder(const cluster::Deployment& deployment, timing::FrontEnd front_end, RunRecord& record,
           GapHistogram& gaps, cluster::Share share = {});

  ~Recorder() override;

  /// Sets memory aside for so many requests.
  void reserve(std::size_t requests);
  /// Gives the record room for so many, as their arrival otherwise does.
  void make_room(std::size_t requests);

  void on_arrival(const workload::Request& request) override;
  void on_checkpoint(workload::RequestId id, cluster::Checkpoint checkpoint, Time at) override;
  void on_routing(engine::Role role, const routing::Decision& decision, Time now) override;
  void on_placement(workload::RequestId id, const cluster::Rank& rank) override;
  void on_plan(const cluster::Rank& rank, const engine::Pass& pass, Time now) override;
  void on_pass_end(const cluster::Rank& rank, const engine::Pass& pass, FineTime end,
                   FineTime received) override;
  void on_stretch(const cluster::Rank& rank, const cluster::Stretch& stretch) override;
  void on_handoff(workload::RequestId id, cluster::Milestone milestone, Time now) override;
  void on_forwarded_token(workload::RequestId id, Time now, FineTime received) override;
  void on_outcome(const workload::Outcome& outcome) override;
  void on_worker(const cluster::WorkerChange& change) override;
  void on_interrupt(workload::RequestId id, Time now) override;
  void on_retry(workload::RequestId id, Tokens generated, Time now) override;
  void on_scaling(const scaling::Decision& decision) override;

  /// What came before the first measured request.
  WarmupTotals warmup() const;
  /// Adds its totals to the record, in which requests still in flight count only as arrivals.
  void finish();
  /// After `finish`, adds the gaps of each of its ranks.
  void add_gaps_to(GapStatistics& all) const;

 private:
  struct RankLog {
    GapStatistics statistics;
    GapLog gaps{};
    std::vector<workload::RequestId> awaiting_second_token{};
  };
  struct Stay {
    RankLog* log;
    GapLog::Mark begin;
    GapLog::Mark end;
  };
  struct Stream;

  Stream*& stream_of(workload::RequestId id) { return stream_of_[share_.place_of(id)]; }
  void add_logs(std::size_t ranks);
  /// The milestones of such a request stay those on the way to its first token.
  bool is_resumed(workload::RequestId id) const {
    return !resumed_.empty() && resumed_.contains(id);
  }
  void admit(const engine::Pass::Admission& admission, engine::Role role, Time now);
  void add_tokens(workload::RequestId id, Tokens count, Time made, FineTime now);
  void note_second_tokens(RankLog& log, FineTime now);
  void join(workload::RequestId id, RankLog& log, FineTime now);
  void leave(workload::RequestId id, RankLog& log);
  void close(Stream& stream, const RequestRecord& request);

  timing::FrontEnd front_end_;
  bool disaggregated_;
  bool has_stages_;
  bool has_tiers_;
  cluster::Share share_;
  RunRecord& record_;
  GapHistogram& gaps_;
  // Its part of the record's totals.
  std::int64_t committed_prefill_tokens_ = 0;
  Time end_{};
  std::vector<Setback> setbacks_;
  std::optional<WarmupTotals> warmup_;
  std::size_t ranks_per_worker_;                // of the serving pool
  std::vector<std::unique_ptr<RankLog>> logs_;  // likewise
  Slab<Stream> streams_;
  std::vector<Stream*> stream_of_;                   // by place in the share
  std::unordered_set<workload::RequestId> resumed_;  // retried after they had tokens
};

}  // namespace servecast::report
