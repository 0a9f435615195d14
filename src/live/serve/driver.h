#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "cluster/cluster.h"
#include "cluster/observers.h"
#include "live/net/loop.h"
#include "live/serve/flight.h"
#include "timing/pass_timer.h"

namespace servecast::live::serve {

/// Runs a cluster against the wall clock: it sleeps until the next event, and steps every pass.
class Driver final : private cluster::Observer {
 public:
  struct Options {
    timing::FrontEnd front_end;
    double speedup = 1;
    std::vector<cluster::Observer*> observers{};
    /// Told how long after their time the latest tokens were handed to the network.
    std::function<void(Duration)> on_lateness{};
  };

  /// It keeps `flights` up to date, for the observers.
  Driver(Loop& loop, cluster::Deployment deployment, Flights& flights, Options options);
  ~Driver() override;

  void submit(std::shared_ptr<Flight> flight);
  void cancel(Flight& flight);
  /// Of the prompts and outputs of all that have not ended.
  std::int64_t tokens_in_flight() const { return tokens_in_flight_; }

  /// These first bring the cluster up to the present.
  const cluster::Survey& survey();
  /// Whether each pool has a worker that takes requests.
  bool is_ready();
  /// False, and nothing happens, while there are requests.
  bool empty_caches();

 private:
  struct Delivery {
    workload::RequestId id;
    Tokens count;
  };

  void on_plan(const cluster::Rank& rank, const engine::Pass& pass, Time now) override;
  void on_pass_end(const cluster::Rank& rank, const engine::Pass& pass, FineTime end,
                   FineTime received) override;
  void on_forwarded_token(workload::RequestId id, Time now, FineTime received) override;

  Time clock() const;
  Time wall_time_of(Time time) const;
  Time next_event_time() const;
  void set_alarm();
  void catch_up();
  void step(Time now);
  void arrive(std::shared_ptr<Flight> flight);
  void send(Delivery delivery, Time received);
  void deliver(Delivery delivery);
  void end(const workload::Outcome& outcome);
  void end_stalled();
  void note(const std::shared_ptr<Flight>& flight);
  void tell_news();

  Loop& loop_;
  const Options options_;
  const Time start_;  // on the wall
  const cluster::Deployment deployment_;
  Flights& flights_;
  workload::PrefixTree tree_;
  cluster::Observers observers_;
  cluster::Cluster cluster_;
  cluster::Survey survey_;
  Timer alarm_;

  std::multimap<Time, std::shared_ptr<Flight>> arrivals_;  // in the front end
  std::multimap<Time, Delivery> deliveries_;               // in detokenizers
  std::vector<std::shared_ptr<Flight>> news_;
  Time oldest_news_ = kNever;
  workload::RequestId next_id_ = 0;
  std::int64_t tokens_in_flight_ = 0;
};

}  // namespace servecast::live::serve
