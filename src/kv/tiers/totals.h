#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/time.h"

namespace servecast::kv {

struct Occupancy {
  std::int64_t capacity_blocks = 0;
  std::int64_t resident_blocks = 0;
  std::int64_t used_blocks = 0;  ///< resident, or reserved for a transfer

  bool operator==(const Occupancy&) const = default;
};

/// The jobs of one direction. None is ever canceled.
struct JobTotals {
  std::int64_t submitted_jobs = 0;
  std::int64_t completed_jobs = 0;
  double completed_bytes = 0;  ///< of one GPU of each rank
  Duration transfer_time{};    ///< from submission to end, of the completed ones

  void add(const JobTotals& other) {
    submitted_jobs += other.submitted_jobs;
    completed_jobs += other.completed_jobs;
    completed_bytes += other.completed_bytes;
    transfer_time += other.transfer_time;
  }
  bool operator==(const JobTotals&) const = default;
};

struct StorageTotals {
  /// In blocks: those looked for, and of them those found, and those still being written.
  std::int64_t lookup_probes = 0;
  std::int64_t lookup_hits = 0;
  std::int64_t lookup_pending = 0;
  std::int64_t evictions = 0;
  std::int64_t cross_worker_read_blocks = 0;
  std::int64_t resident_blocks = 0;
  std::int64_t pending_blocks = 0;
  JobTotals read{};
  JobTotals write{};

  bool operator==(const StorageTotals&) const = default;
};

/// The pulls from peers that have ended.
struct PeerTotals {
  JobTotals pulls{};               ///< their bytes are those of all of a rank's GPUs
  std::int64_t partial_pulls = 0;  ///< that brought less than all that the prompt lacked
  std::int64_t blocks = 0;
  std::int64_t loaded_blocks = 0;  ///< of those, the ones that went on to a GPU
  Duration source_wait{};          ///< for the source's pass to end

  bool operator==(const PeerTotals&) const = default;
};

/// What the tiers of a cluster hold and have moved.
struct TierTotals {
  std::vector<Occupancy> shared_hosts{};
  JobTotals stores{};
  JobTotals loads{};
  std::optional<StorageTotals> storage{};
  std::optional<PeerTotals> peers{};

  bool operator==(const TierTotals&) const = default;
};

}  // namespace servecast::kv
