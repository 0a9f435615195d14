#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "cluster/survey.h"
#include "live/serve/flight.h"
#include "live/serve/order.h"
#include "live/serve/rank_numbers.h"
#include "live/serve/series.h"

namespace prometheus {
class Histogram;
}

namespace servecast::live::serve {

/// Follows each request through the cluster, and counts it in the `Series` of its ranks.
class Meters final : public cluster::Observer {
 public:
  Meters(const Model& model, double speedup, RankNumbers& numbers, const Flights& flights);
  ~Meters() override;

  const prometheus::Registry& registry() const { return *registry_; }
  /// Sets the gauges.
  void show(const cluster::Survey& survey);
  void count_lateness(Duration lateness);

  void on_start(workload::PrefixTree& tree, const Time& now) override;
  void on_arrival(const workload::Request& request) override;
  void on_placement(workload::RequestId id, const cluster::Rank& rank) override;
  void on_plan(const cluster::Rank& rank, const engine::Pass& pass, Time now) override;
  void on_pass_end(const cluster::Rank& rank, const engine::Pass& pass, FineTime end,
                   FineTime received) override;
  void on_handoff(workload::RequestId id, cluster::Milestone milestone, Time now) override;
  void on_forwarded_token(workload::RequestId id, Time now, FineTime received) override;
  void on_retry(workload::RequestId id, Tokens generated, Time now) override;
  void on_outcome(const workload::Outcome& outcome) override;

 private:
  /// Where a request is.
  struct Stay {
    std::optional<int> prefill_rank{};
    std::optional<int> rank{};
    unsigned milestones = 0;  // a bit for each
    bool is_preempted = false;

    bool has_passed(cluster::Milestone milestone) const {
      return (milestones >> static_cast<unsigned>(milestone) & 1U) != 0;
    }
  };
  struct Track {
    const Flight* flight;
    Stay stay{};
    engine::Pass::Admission reuse{};
    Time admitted = kNever;
    Time first_token = kNever;
    Time last_token = kNever;
  };

  /// Null once it has ended.
  Track* find(workload::RequestId id);
  Series& series(int rank);
  double seconds(Duration simulated) const { return to_ms(simulated) / 1000 / speedup_; }
  void count_tokens(workload::RequestId id, Tokens count, Time at);

  const Model& model_;
  double speedup_;
  RankNumbers& numbers_;
  const Flights& flights_;
  const Time* now_ = nullptr;
  bool has_one_rank_;
  std::unique_ptr<prometheus::Registry> registry_;
  prometheus::Histogram& lateness_;
  std::vector<std::unique_ptr<Series>> series_;
  std::unordered_map<workload::RequestId, Track> tracks_;
};

}  // namespace servecast::live::serve
