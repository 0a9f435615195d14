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

/// What the tiers of a cluster hold and have moved.
struct TierTotals {
  std::vector<Occupancy> shared_hosts{};
  JobTotals stores{};
  JobTotals loads{};
  std::optional<StorageTotals> storage{};

  bool operator==(const TierTotals&) const = default;
};

}  // namespace servecast::kv
