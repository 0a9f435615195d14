#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "base/time.h"
#include "workload/request.h"
#include "workload/traffic.h"

namespace servecast::workload {

/// What sessions say, turn by turn. It knows nothing of when they start.
class Script {
 public:
  virtual ~Script() = default;

  virtual std::uint32_t session_count() const = 0;
  virtual std::int64_t request_count() const = 0;
  virtual Identity identity(std::uint32_t session, std::uint32_t turn) const = 0;

  /// Fills in the content of `request`, whose session and turn are set. `history` is the previous
  /// prompt and what it generated, or nothing; its reference is handed over.
  virtual void compose(Request& request, Path history, PrefixTree& tree) const = 0;
  /// Whether `compose` needs its `history`.
  virtual bool builds_on_history() const = 0;
  /// When the turn after `turn` is due, if that ended at `end`; none after the last.
  virtual std::optional<Time> next_turn(std::uint32_t session, std::uint32_t turn,
                                        Time end) const = 0;
  /// The least time from the end of a turn to the next; `Duration::max()` if none has a next.
  virtual Duration least_think_time() const = 0;
};

std::unique_ptr<Script> make_script(const SyntheticRequests& requests);
std::unique_ptr<Script> make_script(const SyntheticSessions& sessions);
std::unique_ptr<Script> make_script(std::shared_ptr<const Trace> trace, const Load& load);

}  // namespace servecast::workload
