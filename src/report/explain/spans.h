#pragma once

#include <algorithm>
#include <vector>

#include "base/time.h"

namespace servecast::report {

/// Periods of time, added in order, that can say how much of any other period they cover.
class Spans {
 public:
  void add(Time begin, Time end) {
    if (begin >= end) return;
    if (spans_.empty()) {
      spans_.push_back({begin, end});
    } else if (Span& last = spans_.back(); last.end == begin) {
      last.end = end;
    } else {
      spans_.push_back({begin, end, last.earlier + (last.end - last.begin)});
    }
  }
  /// Adds one that lasts until `close`.
  void open(Time begin) { add(begin, kNever); }
  void close(Time end) { spans_.back().end = end; }

  Duration within(Time begin, Time end) const { return before(end) - before(begin); }

 private:
  struct Span {
    Time begin;
    Time end;
    Duration earlier{};  // the length of those before it
  };

  Duration before(Time time) const {
    const auto next = std::ranges::upper_bound(spans_, time, {}, &Span::begin);
    if (next == spans_.begin()) return {};
    const Span& span = *(next - 1);
    return span.earlier + (std::min(time, span.end) - span.begin);
  }

  std::vector<Span> spans_;
};

}  // namespace servecast::report
