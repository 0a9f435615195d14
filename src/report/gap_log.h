#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "report/gap_statistics.h"

namespace servecast::report {

/// The steps of one rank's steady batch. Only completed requests count in the statistics, so a step
/// is kept until every request that was in it has ended, and is then added once, with their number
/// as its weight.
class GapLog {
 public:
  /// A place between two steps.
  using Mark = std::int64_t;

  /// When the batch last stepped, or a request joined it.
  FineTime last_token() const { return last_token_; }
  std::int64_t steps() const { return steps_; }

  void add_step(FineTime now) { append(to_gap(now - std::exchange(last_token_, now)), 0, 1); }
  /// The batch stepped at `first`, and then `more` times, the gaps between those rising from
  /// `gap` by `step`.
  void add_steps(FineTime first, std::int64_t more, FineDuration gap, FineDuration step);

  /// A request joins, with a token at `now`. Its stay must later be closed.
  Mark open_stay(FineTime now);
  Mark mark() {
    is_marked_ = true;
    return dropped_ + std::ssize(entries_) - 1;
  }
  /// Says whether the steps between two marks count, and folds in those that are now settled.
  void close_stay(Mark begin, Mark end, bool counts, GapStatistics& statistics);

 private:
  struct Entry {
    Gap first = 0;
    Gap step = 0;
    std::int64_t count = 0;
    std::int32_t open_stays = 0;     // that begin here
    std::int32_t weight_change = 0;  // by the stays that begin and end here
  };
  void append(Gap first, Gap step, std::int64_t count) {
    steps_ += count;
    if (count == 1 && !is_marked_) {
      // The passes in flight when a stretch ends go on with its series.
      Entry& last = entries_[entries_.size() - 2];
      if (first == last.first + last.step * static_cast<double>(last.count)) {
        ++last.count;
        return;
      }
    }
    is_marked_ = false;
    Entry& entry = entries_.back();
    entry.first = first;
    entry.step = step;
    entry.count = count;
    entries_.emplace_back();
  }

  std::vector<Entry> entries_ = {Entry{}};  // the last is yet to be filled
  std::int64_t dropped_ = 0;
  std::size_t folded_ = 0;
  std::int64_t weight_ = 0;
  std::int64_t steps_ = 0;
  bool is_marked_ = true;  // the place after the last step is, or that step has been folded
  FineTime last_token_;
};

}  // namespace servecast::report
