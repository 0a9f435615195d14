#include "routing/block_sets.h"

#include <algorithm>

namespace servecast::routing {

BlockSets::~BlockSets() {
  for (workload::EdgeId edge = 0; edge < runs_.size(); ++edge)
    if (!runs_[edge].empty()) tree_.release(edge);
}

void BlockSets::clear(TargetId target) {
  for (workload::EdgeId edge = 0; edge < runs_.size(); ++edge) {
    const auto erased =
        std::erase_if(runs_[edge], [&](const Run& run) { return run.target == target; });
    if (erased > 0 && runs_[edge].empty()) let_go(edge);
  }
}

std::int32_t BlockSets::follow(Parts prompt, std::span<std::int32_t> reach,
                               std::int32_t furthest) const {
  for (const kv::BlockRange& part : prompt) {
    if (part.begin > furthest) break;
    if (part.edge >= runs_.size()) continue;
    for (const Run& run : runs_[part.edge]) {
      const std::int32_t end = std::min(run.end, part.end);
      const auto advance = [&](std::int32_t& at) {
        if (at < run.begin || at >= end) return;
        at = end;
        furthest = std::max(furthest, end);
      };
      if (run.target == kEveryone) {
        std::ranges::for_each(reach, advance);
      } else {
        advance(reach[run.target]);
      }
    }
  }
  return furthest;
}

std::int32_t BlockSets::leading(TargetId target, Parts prompt) const {
  std::int32_t at = 0;
  for (const kv::BlockRange& part : prompt) {
    if (part.begin > at || part.edge >= runs_.size()) break;
    for (const Run& run : std::ranges::equal_range(runs_[part.edge], target, {}, &Run::target))
      if (run.begin <= at) at = std::max(at, std::min(run.end, part.end));
  }
  return at;
}

std::int32_t BlockSets::change(TargetId target, Parts parts, std::int32_t copies) {
  std::int32_t changed = 0;
  for (const kv::BlockRange& part : parts) changed += change(target, part, copies);
  return changed;
}

// Rewrites the runs that overlap or touch the part, so that equal neighbours are always one run.
std::int32_t BlockSets::change(TargetId target, const kv::BlockRange& part, std::int32_t copies) {
  if (part.edge >= runs_.size()) runs_.resize(part.edge + 1);
  std::vector<Run>& runs = runs_[part.edge];
  replacement_.clear();
  const auto put = [&](std::int32_t begin, std::int32_t end, std::int32_t count) {
    if (begin >= end || count <= 0) return;
    if (!replacement_.empty() && replacement_.back().end == begin &&
        replacement_.back().copies == count) {
      replacement_.back().end = end;
    } else {
      replacement_.push_back({target, begin, end, count});
    }
  };
  const auto first = std::ranges::partition_point(runs, [&](const Run& run) {
    return run.target < target || (run.target == target && run.end < part.begin);
  });
  auto last = first;
  std::int32_t at = part.begin;
  std::int32_t present = 0;
  std::int32_t emptied = 0;
  for (; last != runs.end() && last->target == target && last->begin <= part.end; ++last) {
    const std::int32_t from = std::max(last->begin, part.begin);
    const std::int32_t to = std::min(last->end, part.end);
    put(last->begin, from, last->copies);
    put(at, from, copies);
    put(from, to, last->copies + copies);
    put(to, last->end, last->copies);
    present += to - from;
    if (last->copies + copies == 0) emptied += to - from;
    at = to;
  }
  put(at, part.end, copies);

  const bool was_in_use = !runs.empty();
  const auto kept = std::min(last - first, std::ssize(replacement_));
  const auto rest = std::copy_n(replacement_.begin(), kept, first);
  runs.insert(runs.erase(rest, last), replacement_.begin() + kept, replacement_.end());
  if (was_in_use && runs.empty()) let_go(part.edge);
  if (!was_in_use && !runs.empty()) {
    tree_.retain(part.edge);
    ++edges_in_use_;
  }
  return copies > 0 ? part.size() - present : emptied;
}

void BlockSets::let_go(workload::EdgeId edge) {
  tree_.release(edge);
  --edges_in_use_;
}

}  // namespace servecast::routing
