#include "report/gap_log.h"

#include <utility>

#include "timing/pass_timer.h"

namespace servecast::report {

void GapLog::add_steps(FineTime first, std::int64_t more, FineDuration gap, FineDuration step) {
  const FineDuration first_gap = first - last_token_;
  if (more > 0 && first_gap + step == gap) {
    append(to_gap(first_gap), to_gap(step), more + 1);
  } else {
    append(to_gap(first_gap), 0, 1);
    if (more > 0) append(to_gap(gap), to_gap(step), more);
  }
  last_token_ = first + timing::Ramp{gap, step}.sum(more);
}

GapLog::Mark GapLog::open_stay(FineTime now) {
  last_token_ = now;
  ++entries_.back().open_stays;
  return mark();
}

void GapLog::close_stay(Mark begin, Mark end, bool counts, GapStatistics& statistics) {
  --entries_[begin - dropped_].open_stays;
  if (counts) {
    ++entries_[begin - dropped_].weight_change;
    --entries_[end - dropped_].weight_change;
  }
  for (; folded_ + 1 < entries_.size() && entries_[folded_].open_stays == 0; ++folded_) {
    const Entry& entry = entries_[folded_];
    weight_ += entry.weight_change;
    if (weight_ > 0) statistics.add_series(entry.first, entry.step, entry.count, weight_);
  }
  is_marked_ |= folded_ + 1 == entries_.size();
  if (folded_ > entries_.size() / 2) {
    entries_.erase(entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(folded_));
    dropped_ += static_cast<std::int64_t>(std::exchange(folded_, 0));
  }
}

}  // namespace servecast::report
