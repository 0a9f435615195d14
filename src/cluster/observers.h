#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "cluster/observer.h"

namespace servecast::cluster {

/// Tells several observers the same, in order. Only one of them may listen to a cache.
class Observers final : public Observer {
 public:
  explicit Observers(std::vector<Observer*> all) : all_(std::move(all)) {}

  void on_start(workload::PrefixTree& tree, const Time& now) override {
    for (Observer* observer : all_) observer->on_start(tree, now);
  }
  kv::Listener* listen(const Rank& rank, kv::Tier tier) override {
    for (Observer* observer : all_)
      if (kv::Listener* listener = observer->listen(rank, tier)) return listener;
    return nullptr;
  }
  bool counts_lookups() const override {
    return std::ranges::any_of(all_, &Observer::counts_lookups);
  }
  void on_run(Cluster& cluster, workload::Workload& clients) override {
    for (Observer* observer : all_) observer->on_run(cluster, clients);
  }
  Time on_lull(Time next) override {
    Time wanted = kNever;
    for (Observer* observer : all_) wanted = std::min(wanted, observer->on_lull(next));
    return wanted;
  }
  void on_finish(Time end, bool capped) override { tell(&Observer::on_finish, end, capped); }
  engine::WaitListener* listen_to_waits(const Rank& rank) override {
    for (Observer* observer : all_)
      if (engine::WaitListener* listener = observer->listen_to_waits(rank)) return listener;
    return nullptr;
  }
  void on_arrival(const workload::Request& request) override {
    tell(&Observer::on_arrival, request);
  }
  void on_checkpoint(workload::RequestId id, Checkpoint checkpoint, Time at) override {
    tell(&Observer::on_checkpoint, id, checkpoint, at);
  }
  void on_routing(engine::Role role, const routing::Decision& decision, Time now) override {
    tell(&Observer::on_routing, role, decision, now);
  }
  void on_router_trace(std::string_view line) override { tell(&Observer::on_router_trace, line); }
  void on_placement(workload::RequestId id, const Rank& rank) override {
    tell(&Observer::on_placement, id, rank);
  }
  void on_plan(const Rank& rank, const engine::Pass& pass, Time now) override {
    tell(&Observer::on_plan, rank, pass, now);
  }
  void on_pass_end(const Rank& rank, const engine::Pass& pass, FineTime end,
                   FineTime received) override {
    tell(&Observer::on_pass_end, rank, pass, end, received);
  }
  void on_stretch(const Rank& rank, const Stretch& stretch) override {
    tell(&Observer::on_stretch, rank, stretch);
  }
  void on_handoff(workload::RequestId id, Milestone milestone, Time now) override {
    tell(&Observer::on_handoff, id, milestone, now);
  }
  void on_send(workload::RequestId id, double bytes, Time now) override {
    tell(&Observer::on_send, id, bytes, now);
  }
  void on_sent(workload::RequestId id, Time now) override { tell(&Observer::on_sent, id, now); }
  void on_tier_job(const kv::Job& job, Time now) override {
    tell(&Observer::on_tier_job, job, now);
  }
  void on_forwarded_token(workload::RequestId id, Time now, FineTime received) override {
    tell(&Observer::on_forwarded_token, id, now, received);
  }
  void on_outcome(const workload::Outcome& outcome) override {
    tell(&Observer::on_outcome, outcome);
  }
  void on_worker(const WorkerChange& change) override { tell(&Observer::on_worker, change); }
  void on_pass_lost(const Rank& rank, const engine::Pass& pass, Time now) override {
    tell(&Observer::on_pass_lost, rank, pass, now);
  }
  void on_interrupt(workload::RequestId id, Time now) override {
    tell(&Observer::on_interrupt, id, now);
  }
  void on_retry(workload::RequestId id, Tokens generated, Time now) override {
    tell(&Observer::on_retry, id, generated, now);
  }
  void on_scaling(const scaling::Decision& decision) override {
    tell(&Observer::on_scaling, decision);
  }

 private:
  template <typename Fact, typename... Details>
  void tell(Fact fact, const Details&... details) {
    for (Observer* observer : all_) (observer->*fact)(details...);
  }

  std::vector<Observer*> all_;
};

}  // namespace servecast::cluster
