#pragma once

#include <cstdint>
#include <queue>
#include <vector>

#include "kv/tiers/job.h"

namespace servecast::kv {

/// One direction between two tiers, for all the users of a pool of workers or of a shared tier.
class Link {
 public:
  enum class Service : std::uint8_t {
    kInTurn,    ///< each user's jobs move one after another
    kTogether,  ///< they share their user's rate and the link's equally; what one cannot use is
                ///< lost
  };
  struct Transfer {
    Job* job = nullptr;
    std::uint32_t user = 0;
    double bytes = 0;
    double bytes_per_second = 0;  ///< of its user; 0 for no limit
    Time first_byte{};
  };

  /// `bytes_per_second` is of all users together; 0 for no limit.
  Link(Service service, double bytes_per_second)
      : service_(service), bytes_per_second_(bytes_per_second) {}

  /// Returns when it will end, if its shares stay as they are with all the jobs known now.
  Time start(const Transfer& transfer);
  Time next_event() const { return queued_.empty() ? next_change_ : queued_.top().end; }
  /// Handles the event that is due, and adds the jobs that end in it to `ended`.
  void advance(Time now, std::vector<Job*>& ended);

 private:
  struct User {
    Time free{};
    std::int32_t jobs = 0;
    std::int32_t moving = 0;
  };
  struct Queued {
    Time end;
    std::uint32_t user;
    std::uint64_t order;
    Job* job;

    auto operator<=>(const Queued&) const = default;
  };
  struct Flow : Transfer {
    bool moving = false;
    double speed = 0;  // in bytes a second, since `bytes` were left at `first_byte`
    Time end = kNever;
  };

  double share(const Transfer& transfer, std::int32_t of_user, std::int64_t of_link) const;

  Service service_;
  double bytes_per_second_;
  std::vector<User> users_;
  std::priority_queue<Queued, std::vector<Queued>, std::greater<>> queued_;
  std::uint64_t started_ = 0;
  std::vector<Flow> flows_;
  std::int64_t moving_ = 0;
  Time next_change_ = kNever;
};

}  // namespace servecast::kv
