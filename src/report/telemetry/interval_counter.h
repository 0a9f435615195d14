#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cluster/deployment.h"
#include "cluster/observer.h"
#include "report/telemetry/sample.h"

namespace servecast::report {

/// Counts what a cluster does from one sample to the next.
class IntervalCounter : public cluster::Observer {
 public:
  IntervalCounter(const cluster::Deployment& deployment, timing::FrontEnd front_end);

  void on_start(workload::PrefixTree& /*tree*/, const Time& now) final { now_ = &now; }
  bool counts_lookups() const final { return true; }
  void on_arrival(const workload::Request& request) override;
  void on_routing(engine::Role role, const routing::Decision& decision, Time now) final;
  void on_plan(const cluster::Rank& rank, const engine::Pass& pass, Time now) final;
  void on_pass_end(const cluster::Rank& rank, const engine::Pass& pass, FineTime end,
                   FineTime received) final;
  void on_stretch(const cluster::Rank& rank, const cluster::Stretch& stretch) final;
  void on_forwarded_token(workload::RequestId id, Time now, FineTime received) final;
  void on_outcome(const workload::Outcome& outcome) final;
  void on_interrupt(workload::RequestId id, Time /*now*/) final { leave_steady(clients_[id]); }

 protected:
  /// Moves the counters into `sample`, which has its survey. Tokens count if clients have them
  /// before `horizon`.
  void close_interval(TelemetrySample& sample, Time horizon);

 private:
  struct Client {
    Time arrival{};
    Time first_token = kNever;
    Time last_token{};
    Tokens prompt_tokens = 0;
    std::optional<std::uint32_t> steady_in{};  // the rank
    bool admitted = false;
    bool ended = false;
  };
  /// Passes whose tokens are still being detokenized.
  struct Delivery {
    cluster::Stretch passes;
    std::int64_t tokens_each = 0;
  };
  struct PoolCount {
    PoolCounters counters{};
    engine::Lookups lookups_before{};  // in earlier intervals

    PoolCounters take(const cluster::PoolSurvey& survey);
  };

  PoolCounters& counters_of(const cluster::Rank& rank) {
    return (rank.role == engine::Role::kPrefill ? prefill_ : serving_).counters;
  }
  void admit(const engine::Pass::Admission& admission);
  /// Returns those of the tokens that have a client.
  Tokens add_tokens(workload::RequestId id, Tokens count, FineTime received);
  void leave_steady(Client& client);
  void deliver(const Delivery& delivery);
  void receive_before(Time horizon);

  timing::FrontEnd front_end_;
  bool counts_pass_reuse_;
  Tokens block_size_;  // of the pool that prefills
  const Time* now_ = nullptr;
  std::vector<Client> clients_;       // by request
  std::vector<std::int64_t> steady_;  // by serving rank: the members that still have a client
  std::vector<Delivery> deliveries_;
  std::size_t most_deliveries_ = 0;  // before those that have arrived are counted and dropped
  PoolCount prefill_;
  PoolCount serving_;
  TrafficCounters traffic_;
};

}  // namespace servecast::report
