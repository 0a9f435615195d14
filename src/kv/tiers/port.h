#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "kv/tiers/job.h"
#include "kv/tiers/link.h"
#include "kv/tiers/settings.h"
#include "kv/tiers/tier_pool.h"

namespace servecast::kv {

class Tiers;

/// One rank's use of the tiers below its GPU cache, to which it listens.
///
/// GPU blocks that are being stored may be evicted, but whatever then uses their space must wait
/// for the store. The *fence* is the time until which the pass being planned has to wait.
class Port final : public Listener {
 public:
  struct Place {
    std::uint8_t pool = 0;
    std::uint32_t worker = 0;
    std::uint32_t rank = 0;
    Tokens block_size = 0;
  };
  struct Way {
    TierPool* pool = nullptr;
    Link* down = nullptr;
    Link* up = nullptr;
    std::uint32_t user = 0;  ///< of those links
  };
  /// The leading blocks of a range that have a slot on the host.
  struct HostRun {
    std::int32_t blocks = 0;
    std::int32_t filled = 0;  ///< the leading ones of those that are not pending
    bool is_loading = false;  ///< this rank is loading some of them
  };
  struct Fetch {
    std::int32_t blocks = 0;  ///< that it has begun to read
    bool waits = false;       ///< for those, or for other transfers of the range
  };

  /// `Tiers::connect` makes it.
  Port(Tiers& tiers, const OffloadSettings& settings, const Place& place, const Way& host,
       const Way& storage, Listener* gpu_listener);
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port() override;

  const OffloadSettings& settings() const { return settings_; }
  const Place& place() const { return place_; }
  const TierPool& host() const { return *host_.pool; }

  HostRun look_up(const BlockRange& blocks);
  void renew(const BlockRange& blocks) const { host_.pool->renew(blocks); }
  /// Plans a job for those of `blocks` that the host lacks, which the caller may go on to label.
  /// Null if it lacks none; nothing if it has no room for them all.
  std::optional<Job*> store(const BlockRange& blocks);
  /// Loads filled blocks from `at` on, and returns when that should end.
  Time load(const BlockRange& blocks, workload::RequestId request, Time at);
  /// Reads to the host the leading blocks that it lacks and storage has, if there are `least`.
  Fetch fetch(const BlockRange& blocks, std::int32_t least);
  /// Copies to the host the leading blocks that it lacks and the host of `source` has, from `at`
  /// on.
  void pull(Port& source, const BlockRange& blocks, workload::RequestId request, Time at);
  bool is_pulling() const;
  /// `request` loads so many blocks from the host, or ends without loading any.
  void settle_pull(workload::RequestId request, std::int32_t loaded);
  /// The latest store of `request` that it has not noticed the end of, if any.
  const Job* store_of(workload::RequestId request) const;
  /// `request` has let go of its GPU blocks.
  void on_release(workload::RequestId request);

  /// Stores that are planned from now on belong to this pass. Returns the jobs that it notices the
  /// end of, which last until the next call.
  std::span<Job* const> begin_plan(std::int64_t pass);
  /// Returns the fence, if that lies ahead; else `Time{}`.
  Time end_plan();
  void end_pass(std::int64_t pass);
  /// Copies the blocks evicted so far, where the policy is to.
  void write_back();
  /// Its rank is gone. Transfers take their time, but what they were to copy out of it is void.
  void disconnect();

  Time exchange_fence(Time fence) { return std::exchange(fence_, fence); }
  void raise_fence(Time fence) { fence_ = std::max(fence_, fence); }

  /// A transfer has ended since it last planned: one of its own, or any that it watched for.
  bool has_news() const { return has_news_; }
  /// Asks for news of the next transfer of its pools to end, whoever started it.
  void watch();
  bool has_jobs() const { return !jobs_.empty(); }
  /// Whether an eviction from the GPU could start a transfer or wait for one.
  bool minds_evictions() const;
  /// Whether other ranks change what it could look up.
  bool has_neighbours() const {
    return settings_.host.shared || settings_.storage || settings_.peers;
  }

  void on_store(const BlockRange& blocks, std::optional<workload::RequestId> request) override;
  void on_evict(const BlockRange& blocks) override;

 private:
  friend class Tiers;

  Job& new_job(Job::Kind kind);
  /// Submits a job, unless it has no blocks; then it is gone, and the result is false.
  bool submit(Job& job, Time at);
  void on_end(Job& job);
  void notice(Job& job);
  void forget_ended();
  void write_to_storage(const Job& store);

  Tiers& tiers_;
  const OffloadSettings settings_;
  const Place place_;
  const Way host_;
  const Way storage_;
  Listener* gpu_listener_;

  std::vector<Job*> jobs_;   // from when they are planned until they are noticed
  std::vector<Job*> ended_;  // of those
  std::vector<Job*> noticed_;
  std::vector<BlockRange> evicted_;  // in that order; their edges are retained
  using PulledFor = std::pair<workload::RequestId, std::int32_t>;
  std::vector<PulledFor> pulled_for_;  // blocks that their requests have yet to load
  std::optional<std::int64_t> planning_;
  Time fence_{};
  bool has_news_ = false;
  bool watching_ = false;
  bool is_disconnected_ = false;

  std::vector<BlockRange> parts_;
  std::vector<TierPool::Run> runs_;
  std::vector<TierPool::Run> lower_runs_;
};

}  // namespace servecast::kv
