#include "study/profile/reuse.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <ranges>
#include <utility>
#include <variant>

#include "workload/agents/graph.h"

namespace servecast::study {

using workload::Path;

void ReuseCurve::add(const RecordedRequest& request) {
  // A new node of the Fenwick tree starts as the sum of the range that it covers.
  ++request_;
  counts_.push_back(blocks_used_after(request_ & (request_ - 1)));
  prompt_tokens_ += request.prompt_tokens;
  // The last token of output gets no KV.
  const Tokens kept = request.prompt_tokens + std::max(request.output_tokens - 1, 0);
  edges_.clear();
  for (Path path = request.tokens; path.edge != workload::PrefixTree::kRoot;
       path = {tree_.parent(path.edge), tree_.start(path.edge)})
    edges_.push_back({path.edge, std::min(path.length, kept)});
  runs_.clear();
  for (const Path& path : std::views::reverse(edges_))
    take_over(path.edge, path.length / block_size_);

  // Each run is the start of what its request still holds, and so lies right under newer blocks.
  std::int32_t wanted = (request.prompt_tokens - 1) / block_size_;
  for (const Run& run : runs_) {
    if (wanted > 0) hits_.push_back({blocks_used_after(run.request), std::min(run.blocks, wanted)});
    wanted -= run.blocks;
  }
  for (const Run& run : runs_) count(run.request, -run.blocks);
  count(request_, kept / block_size_);
}

// A block belongs to the edge that holds its last token.
void ReuseCurve::take_over(workload::EdgeId edge, std::int32_t end_block) {
  std::int32_t block = tree_.start(edge) / block_size_;
  if (block >= end_block) return;
  if (edge >= newest_.size()) newest_.resize(edge + 1);
  std::uint32_t older = newest_[edge];
  std::uint32_t spare = 0;
  while (older != 0 && block < end_block) {
    const Segment& segment = segments_[older];
    const std::int32_t end = std::min(segment.end_block, end_block);
    if (runs_.empty() || runs_.back().request != segment.request)
      runs_.push_back({segment.request, 0});
    runs_.back().blocks += end - block;
    block = end;
    if (segment.end_block <= end_block) spare = std::exchange(older, segment.older);
  }
  if (spare == 0) {
    spare = segments_.size();
    segments_.emplace_back();
  }
  segments_[spare] = {end_block, request_, older};
  newest_[edge] = spare;
}

void ReuseCurve::count(std::uint32_t request, std::int64_t blocks) {
  distinct_blocks_ += blocks;
  for (std::size_t at = request; at < counts_.size(); at += at & -at) counts_[at] += blocks;
}

std::int64_t ReuseCurve::blocks_used_after(std::uint32_t request) const {
  std::int64_t blocks = distinct_blocks_;
  for (std::size_t at = request; at > 0; at &= at - 1) blocks -= counts_[at];
  return blocks;
}

std::int64_t ReuseCurve::hit_blocks(std::int64_t cache_blocks) const {
  std::int64_t blocks = 0;
  for (const Hit& hit : hits_)
    blocks += std::clamp<std::int64_t>(cache_blocks - hit.above, 0, hit.blocks);
  return blocks;
}

double ReuseCurve::hit_rate(std::int64_t blocks) const {
  return static_cast<double>(hit_blocks(blocks) * block_size_) /
         static_cast<double>(prompt_tokens_);
}

std::int64_t ReuseCurve::blocks_for(double share) const {
  const auto wanted = static_cast<std::int64_t>(
      std::ceil(share * static_cast<double>(hit_blocks(distinct_blocks_))));
  std::int64_t least = 0;
  for (std::int64_t most = distinct_blocks_; least < most;) {
    const std::int64_t middle = std::midpoint(least, most);
    if (hit_blocks(middle) < wanted)
      least = middle + 1;
    else
      most = middle;
  }
  return least;
}

bool shows_reuse(const workload::Source& source) {
  if (const auto* agents = std::get_if<workload::AgentTraffic>(&source))
    return std::ranges::any_of(agents->graph->nodes, &workload::AgentGraph::Node::block_count);
  const auto* trace = std::get_if<std::shared_ptr<const workload::Trace>>(&source);
  return trace == nullptr || (*trace)->block_size > 0 || (*trace)->turns_are_deltas;
}

std::optional<double> reuse_ceiling(const workload::Source& source, Tokens engine_block_size) {
  if (!shows_reuse(source)) return std::nullopt;
  workload::PrefixTree tree;
  ReuseCurve curve(tree, engine_block_size);
  each_request(source, tree, [&curve](const RecordedRequest& request) { curve.add(request); });
  return curve.ceiling();
}

}  // namespace servecast::study
