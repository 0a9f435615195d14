#pragma once

#include <cstdint>

#include "workload/request.h"

namespace servecast::engine {

/// What a rank lacks to take on its next request.
enum class Lack : std::uint8_t {
  kNothing,  ///< but its turn: nobody waits, or the last pass had no tokens to spare
  kSlots,
  kKv,
  kHeldByHandoffs,  ///< slots or KV, more of which go to hand-offs than to running requests
};

/// Is told why a rank's requests wait, as of the present, and changes nothing.
class WaitListener {
 public:
  virtual ~WaitListener() = default;

  /// The passes that a stretch skips are not told; they lack what the one before them did.
  virtual void on_planned(std::int64_t pass_number) = 0;
  /// It holds until the next.
  virtual void on_lack(Lack lack) = 0;
  /// The request begins, or ceases, to wait for a transfer between tiers.
  virtual void on_sleep(workload::RequestId id) = 0;
  virtual void on_wake(workload::RequestId id) = 0;
};

}  // namespace servecast::engine
