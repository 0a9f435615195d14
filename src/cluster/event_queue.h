#pragma once

#include <cstdint>
#include <vector>

#include "base/time.h"

namespace servecast::cluster {

/// The next event of each of a number of owners, as a tournament tree. Simultaneous events
/// come out by owner, whatever order they were set in.
class EventQueue {
 public:
  explicit EventQueue(std::size_t owners);

  Time next_time() const { return nodes_[1].time; }
  std::uint32_t next_owner() const { return nodes_[1].owner; }
  Time time_of(std::uint32_t owner) const { return nodes_[nodes_.size() / 2 + owner].time; }
  /// Replaces the owner's event; `kNever` removes it.
  void set(std::uint32_t owner, Time time);
  void grow(std::size_t owners);

 private:
  struct Event {
    Time time = kNever;
    std::uint32_t owner = 0;
  };
  std::vector<Event> nodes_;  // node i holds the earlier of nodes 2i and 2i + 1
};

}  // namespace servecast::cluster
