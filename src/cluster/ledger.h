#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "cluster/observer.h"
#include "cluster/share.h"

namespace servecast::cluster {

/// The requests that a cluster still has anything of. A request is answered once, when it ends or
/// is canceled, and is quiescent once that is done and every part that held it has let go.
class Ledger {
 public:
  struct Entry {
    std::uint32_t session = 0;
    workload::EdgeId edge = 0;
    /// Its rank in the serving pool, from when that has it.
    std::optional<routing::Target> serving{};
    std::uint8_t holders = 1;
    bool answered = false;
    bool canceled = false;
  };

  Ledger(workload::PrefixTree& tree, Observer& observer, Share share)
      : tree_(tree), observer_(observer), share_(share) {}

  void open(const workload::Request& request);
  Entry& operator[](workload::RequestId id) { return entries_[share_.place_of(id) - first_]; }
  bool awaits_answer(workload::RequestId id) {
    return share_.place_of(id) >= first_ && !(*this)[id].answered;
  }
  void cancel(workload::RequestId id, Time now);
  /// The engines are done with it.
  void end(const workload::Outcome& outcome);
  void hold(workload::RequestId id) { ++(*this)[id].holders; }
  void let_go(workload::RequestId id);

  /// The oldest request that is not quiescent.
  std::optional<workload::RequestId> oldest() const {
    return entries_.empty() ? std::nullopt : std::optional(share_.id_at(first_));
  }
  std::vector<workload::Outcome>& outcomes() { return outcomes_; }
  std::vector<workload::RequestId>& quiescent() { return quiescent_; }

 private:
  void answer(const workload::Outcome& outcome);

  workload::PrefixTree& tree_;
  Observer& observer_;
  Share share_;
  std::deque<Entry> entries_;
  std::uint32_t first_ = 0;  // these two are places in the share
  std::uint32_t next_ = 0;
  std::vector<workload::Outcome> outcomes_;
  std::vector<workload::RequestId> quiescent_;
};

}  // namespace servecast::cluster
