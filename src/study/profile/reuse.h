#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "study/profile/recording.h"

namespace servecast::study {

/// What one LRU cache of whole blocks would have served, for every size at once (Mattson's stack
/// distances, over runs of blocks). Requests are taken one at a time. As in vLLM, a request's last
/// blocks are evicted before its first, and a prompt's last token is always computed.
class ReuseCurve {
 public:
  /// `tree` holds the requests' paths, and never gives up an edge.
  ReuseCurve(const workload::PrefixTree& tree, Tokens block_size)
      : tree_(tree), block_size_(block_size) {}

  void add(const RecordedRequest& request);

  /// The share of prompt tokens that a cache of this many blocks serves.
  double hit_rate(std::int64_t blocks) const;
  double ceiling() const { return hit_rate(distinct_blocks_); }
  /// The smallest cache that reaches this share of the ceiling.
  std::int64_t blocks_for(double share) const;
  std::int64_t distinct_blocks() const { return distinct_blocks_; }

 private:
  /// Blocks of one edge that one request was the last to use. They start where the next newer
  /// segment ends.
  struct Segment {
    std::int32_t end_block;
    std::uint32_t request;
    std::uint32_t older;
  };
  /// Consecutive blocks of a path that one request was the last to use.
  struct Run {
    std::uint32_t request;
    std::int32_t blocks;
  };
  /// Reused blocks, the first of which had `above` newer ones in the cache.
  struct Hit {
    std::int64_t above;
    std::int32_t blocks;
  };

  void take_over(workload::EdgeId edge, std::int32_t end_block);
  std::int64_t hit_blocks(std::int64_t cache_blocks) const;
  void count(std::uint32_t request, std::int64_t blocks);
  std::int64_t blocks_used_after(std::uint32_t request) const;

  const workload::PrefixTree& tree_;
  Tokens block_size_;
  std::uint32_t request_ = 0;  // the current one, from 1
  std::int64_t prompt_tokens_ = 0;
  std::int64_t distinct_blocks_ = 0;
  std::vector<std::int64_t> counts_{0};  // a Fenwick tree of the blocks last used by each request
  std::vector<std::uint32_t> newest_;    // segment, by edge; 0 for none
  std::vector<Segment> segments_{Segment{}};
  std::vector<Hit> hits_;
  std::vector<workload::Path> edges_;  // of the current request
  std::vector<Run> runs_;              // likewise
};

/// Whether a source says which of its prompts start alike. A trace of lengths alone does not.
bool shows_reuse(const workload::Source& source);

/// The share of prompt tokens that one unlimited cache, cold at the start, would serve; none if the
/// source cannot tell. For agents it is that of their whole trace.
std::optional<double> reuse_ceiling(const workload::Source& source, Tokens engine_block_size);

}  // namespace servecast::study
