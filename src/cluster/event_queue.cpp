#include "cluster/event_queue.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace servecast::cluster {

EventQueue::EventQueue(std::size_t owners) : nodes_(2 * std::bit_ceil(owners)) {}

void EventQueue::grow(std::size_t owners) {
  const std::size_t leaves = nodes_.size() / 2;
  if (owners <= leaves) return;
  EventQueue larger(owners);
  for (std::uint32_t owner = 0; owner < leaves; ++owner)
    larger.set(owner, nodes_[leaves + owner].time);
  *this = std::move(larger);
}

void EventQueue::set(std::uint32_t owner, Time time) {
  std::size_t node = nodes_.size() / 2 + owner;
  Event winner{time, owner};
  for (; node > 1; node /= 2) {
    nodes_[node] = winner;
    // A left sibling also wins a tie. Which one wins is a coin toss, so this must not branch.
    const Event& rival = nodes_[node ^ 1U];
    const bool loses = rival.time - Duration(node & 1U) < winner.time;
    winner.owner ^= (winner.owner ^ rival.owner) & -static_cast<std::uint32_t>(loses);
    winner.time = std::min(winner.time, rival.time);
  }
  nodes_[1] = winner;
}

}  // namespace servecast::cluster
