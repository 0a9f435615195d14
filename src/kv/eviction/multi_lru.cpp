// Dynamo's MultiLRU: four lists from cold to very hot, chosen by a count of uses that outlives
// eviction. Dynamo estimates the counts with a sketch; here they are exact, and kept by range.

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "kv/eviction/policy.h"

namespace servecast::kv {
namespace {

/// The uses that make a block warm, hot and very hot. Counting stops at the last.
constexpr std::array kThresholds = {3, 8, 15};

/// The blocks from the end of the run before it up to `end`.
struct Run {
  std::int32_t end;
  std::int32_t uses;
};

/// From an edge's first block on. Every use begins at block 0, so counts only fall along them.
using Runs = boost::container::small_vector<Run, 2>;

void join_equal_neighbours(Runs& runs) {
  for (auto run = runs.begin(); run + 1 < runs.end();)
    run = run->uses == run[1].uses ? runs.erase(run) : run + 1;
}

void count_use(Runs& runs, std::int32_t end) {
  const auto last = std::ranges::find_if(runs, [&](Run run) { return run.end >= end; });
  if (last == runs.end()) {
    runs.push_back({end, 0});
  } else if (last->end > end) {
    runs.insert(last, Run{end, last->uses});
  }
  for (Run& run : runs)
    if (run.end <= end) run.uses = std::min(run.uses + 1, kThresholds.back());
  join_equal_neighbours(runs);
}

class MultiLru final : public Policy {
 public:
  MultiLru(workload::PrefixTree& tree, const CacheSettings& settings)
      : tree_(tree),
        block_size_(settings.block_size),
        halving_period_(settings.eviction.halving_period) {}
  ~MultiLru() override {
    for (const auto& entry : history_) tree_.release(entry.first);
  }

  void appraise(const Tenant& /*tenant*/, const BlockRange& blocks, Appraisal& appraisal) override {
    split_by_edge(tree_, block_size_, blocks, parts_);
    for (const BlockRange& part : parts_) {
      const auto [entry, is_new] = history_.try_emplace(part.edge);
      if (is_new) tree_.retain(part.edge);
      count_use(entry->second, part.end);
      for (const Run& run : entry->second) {
        const Worth list = std::ranges::upper_bound(kThresholds, run.uses) - kThresholds.begin();
        appraisal.add(std::min(run.end, part.end), list);
        if (run.end >= part.end) break;
      }
    }
    uses_ += blocks.size();
    if (uses_ >= halving_period_) halve();
  }

 private:
  // It forgets what was used once, which bounds the history.
  void halve() {
    uses_ = 0;
    for (auto& [edge, runs] : history_) {
      for (Run& run : runs) run.uses /= 2;
      join_equal_neighbours(runs);
      if (runs.back().uses == 0) runs.pop_back();
      if (runs.empty()) tree_.release(edge);
    }
    erase_if(history_, [](const auto& entry) { return entry.second.empty(); });
  }

  workload::PrefixTree& tree_;
  Tokens block_size_;
  std::int64_t halving_period_;
  std::int64_t uses_ = 0;  // since the last halving
  /// It keeps its edges referenced, so that a prompt that returns lies on them again.
  boost::unordered_flat_map<workload::EdgeId, Runs> history_;
  std::vector<BlockRange> parts_;
};

}  // namespace

std::unique_ptr<Policy> make_multi_lru(const PolicyContext& context) {
  return std::make_unique<MultiLru>(context.tree, context.settings);
}

}  // namespace servecast::kv
