#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "base/slab.h"
#include "kv/tiers/link.h"
#include "kv/tiers/port.h"
#include "kv/tiers/settings.h"
#include "kv/tiers/tier_pool.h"
#include "kv/tiers/totals.h"

namespace servecast::kv {

/// The host and storage pools of a cluster, and the transfers among them. Pools change at the true
/// time of a transfer's end; a rank learns of it when it next plans.
class Tiers {
 public:
  /// A rank that has tiers. The ranks of a worker come in a row.
  struct User {
    const OffloadSettings& settings;
    Tokens block_size = 0;
    std::uint8_t pool = 0;  ///< of workers
    std::uint32_t worker = 0;
    std::uint32_t rank = 0;  ///< its index in its pool
    /// Of its caches, by `Tier`, if any. All the users of a pool hear all of it.
    std::array<Listener*, 3> listeners{};
  };

  Tiers(workload::PrefixTree& tree, decltype(&make_extent_tier) make_pool, const Time& now)
      : tree_(tree), make_pool_(make_pool), now_(now) {}

  /// The settings of a shared tier are those of its first user.
  Port& connect(const User& user);

  Time next_event() const { return next_event_; }
  /// Ends the transfers that are due, and returns the ports that have something to notice.
  const std::vector<Port*>& advance();

  TierTotals totals() const;
  /// Those of one GPU, but all of a pull's, as the GPUs of its source share a link.
  static double bytes_of(const Job& job);
  /// `on_end` is told of each job as it ends.
  void tell(std::function<void(const Job&)> on_end) { on_end_ = std::move(on_end); }

 private:
  friend class Port;

  /// A tier as the ranks of one pool of workers reach it, or all ranks if it is shared.
  struct Access {
    TierPool* pool = nullptr;  // the last one made
    Link* down = nullptr;
    Link* up = nullptr;
  };

  void free_lost_pools(const User& successor);
  Access& access(std::uint8_t pool, Tier tier, const TierSettings& settings);
  Job& new_job(Job::Kind kind, Port& port);
  void start(Link& link, const Link::Transfer& transfer);
  void submit(Job& job, Time at);
  void submit_pull(Job& job, Time at);
  void end(Job& job);
  void wake(Port& port);
  JobTotals& totals_of(Job::Kind kind);

  workload::PrefixTree& tree_;
  decltype(&make_extent_tier) make_pool_;
  const Time& now_;
  std::function<void(const Job&)> on_end_;

  std::vector<std::unique_ptr<TierPool>> hosts_;
  std::vector<std::unique_ptr<TierPool>> storages_;
  std::deque<Link> links_;
  Time next_event_ = kNever;                        // the first of theirs
  std::array<Access, 2> shared_{};                  // host and storage
  std::array<std::array<Access, 2>, 3> private_{};  // likewise, by pool
  Link* peer_link_ = nullptr;
  std::deque<Port> ports_;
  std::uint32_t workers_ = 0;

  Slab<Job> jobs_;
  std::vector<Job*> ended_;
  std::vector<Port*> watching_;
  std::vector<Port*> woken_;
  JobTotals stores_;
  JobTotals loads_;
  StorageTotals storage_;
  PeerTotals peers_;
};

}  // namespace servecast::kv
