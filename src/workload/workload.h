#pragma once

#include <cstdint>

#include "base/time.h"
#include "workload/identity.h"
#include "workload/request.h"

namespace servecast::workload {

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

  /// How many requests it sends if nothing cuts the run short.
  virtual std::int64_t planned_requests() const = 0;
  /// Of the request that was sent with these numbers, also once it has ended.
  virtual Identity identity(std::uint32_t session, std::uint32_t turn) const = 0;
};

}  // namespace servecast::workload
