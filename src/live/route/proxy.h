#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "live/http/server.h"
#include "live/route/flight.h"
#include "live/route/recorder.h"

namespace servecast::live::route {

/// `servecast route`: the simulator's router, driven by the requests of a server.
class Proxy {
 public:
  /// Adds its paths to `server`. Throws an `Error` if the options are bad.
  Proxy(Loop& loop, const Options& options, http::Server& server);

  /// Runs the loop until each worker has been checked once, so that the first request finds them.
  void await_workers();
  /// Ends the requests that outlasted the drain.
  void abandon_requests();

 private:
  friend class Flight;

  Proxy(Loop& loop, const Options& options, std::vector<WorkerAddress> listed);

  void take(const std::shared_ptr<http::Exchange>& exchange, Endpoint endpoint);
  void check_class(workload::Tags& tags) const;
  Flight* find(workload::RequestId id);
  void remove(workload::RequestId id);
  template <typename Action>
  void for_each_flight(Action action);

  bool is_ready() const { return open_workers_ >= workers_needed_; }
  void on_change(const Worker& worker);
  void compare_models(const Worker& worker);
  /// Lets waiting requests go, if they now can, once the current callback has returned.
  void stir();
  void release_waiting();

  std::string workers_json();
  void refresh_series();

  Hub hub_;
  PromptReader reader_;
  const std::string worker_authorization_;
  std::optional<Recorder> recorder_;
  Roster roster_;
  std::unordered_map<workload::RequestId, std::unique_ptr<Flight>> flights_;
  std::vector<std::unique_ptr<Flight>> ended_;
  workload::RequestId next_id_ = 0;
  std::int64_t open_workers_ = 0;
  std::int64_t workers_needed_;  // to start; after that one will do
  bool is_awaiting_workers_ = false;
  bool is_stirred_ = false;
  Timer queue_timer_;
};

}  // namespace servecast::live::route
