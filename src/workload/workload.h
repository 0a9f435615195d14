#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/time.h"
#include "workload/identity.h"
#include "workload/request.h"

namespace servecast::workload {

struct AgentLog;

/// Fills in the content of a request, in any tree, and leaves the reference to its caller. Several
/// threads may use it at once.
using Composer = std::function<void(Request&, PrefixTree&)>;

/// The clients of one run: they send requests, some of them only once others have ended.
class Workload {
 public:
  virtual ~Workload() = default;

  /// `kNever` while every remaining request waits for an outcome, and when none remains.
  virtual Time next_arrival() const = 0;
  /// Sends the request that is due at `next_arrival()`.
  virtual Request take_arrival() = 0;
  /// May make further requests due, at `outcome.at` or later.
  virtual void on_outcome(const Outcome& outcome) = 0;
  /// No outcome makes a request due sooner after it. If that is not 0, clients may be told of
  /// outcomes out of order and up to this late, and keep no clocks.
  virtual Duration reaction_time() const { return {}; }
  /// If no prompt builds on an answer, they send their requests without content from now on, and
  /// the result fills that in. Otherwise it is empty.
  virtual Composer leave_composing() { return {}; }

  // Agents also keep clocks of their own, give up on requests, and wait for the server to settle.

  /// When `advance` is due even if nothing else happens.
  virtual Time next_timer() const { return kNever; }
  /// Called after the outcomes of `now` and before its arrivals, and again if those end anything.
  /// The server has just let go of the `quiescent` requests. Returns the requests to cancel.
  virtual std::vector<RequestId> advance(Time /*now*/, std::span<const RequestId> /*quiescent*/) {
    return {};
  }
  /// Only a new request could make the server do anything. May make requests due.
  virtual void on_server_idle(Time /*now*/) {}
  /// Null unless the clients are agents. It is kept up to date as the run goes.
  virtual std::shared_ptr<AgentLog> agent_log() { return nullptr; }

  /// How many requests it sends if nothing cuts the run short. Agents count those of their
  /// warm-up or those after it, as far as they know them.
  virtual std::int64_t planned_requests() const = 0;
  /// Of the request that was sent with these numbers, also once it has ended.
  virtual Identity identity(std::uint32_t session, std::uint32_t turn) const = 0;
};

}  // namespace servecast::workload
