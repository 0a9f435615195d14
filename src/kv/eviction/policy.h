#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "kv/cache.h"

namespace servecast::kv {

/// Idle blocks of the least worth are evicted first, and of those the ones idle longest.
using Worth = std::int64_t;
inline constexpr Worth kWorthless = std::numeric_limits<Worth>::min();

/// What one use says of the blocks from the end of the credit before it up to `end`.
struct Credit {
  std::int32_t end = 0;
  Worth worth = 0;
  Duration pin{};  ///< for so long they are evicted only if nothing else can be
};

struct Appraisal {
  std::vector<Credit> credits;
  /// Blocks that have one of these worths, now or later, are worthless.
  std::vector<Worth> lapsed;

  /// Lengthens the last credit if it has this worth.
  void add(std::int32_t end, Worth worth) {
    if (credits.empty() || credits.back().worth != worth) credits.push_back({end, worth});
    credits.back().end = end;
  }
};

/// Says what one rank's blocks are worth. It is asked only as a request lets go of blocks: no
/// sooner can they be evicted, and by then all are keyed, however passes were skipped.
/// `lru` has no policy, as all its blocks are worth the same.
class Policy {
 public:
  virtual ~Policy() = default;

  /// `tenant` has used `blocks`, which begin at 0. Adds credits that cover them.
  virtual void appraise(const Tenant& tenant, const BlockRange& blocks, Appraisal& appraisal) = 0;
  /// The worth of a block that `had` one and is credited again. A new block had `kWorthless`.
  virtual Worth merge(Worth /*had*/, Worth credit) const { return credit; }
};

/// What a policy is made with. The tree outlives it.
struct PolicyContext {
  workload::PrefixTree& tree;
  const CacheSettings& settings;
};

#define SERVECAST_DECLARE(value, name, make) \
  std::unique_ptr<Policy> make(const PolicyContext& context);
SERVECAST_EVICTION_POLICIES(SERVECAST_DECLARE)
#undef SERVECAST_DECLARE

}  // namespace servecast::kv
