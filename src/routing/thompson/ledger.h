#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "routing/thompson/time_model.h"

/// What `thompson` pieces together of one target from placements, first tokens and ends. Times are
/// in milliseconds.
namespace servecast::routing::thompson {

/// The prefills of a target, which it is taken to run in order, in passes of limited size.
class Backlog {
 public:
  /// Prefills that ran back to back. A pass mixes prompts, so one alone cannot be timed.
  struct Spell {
    Terms terms{};
    double ms = 0;
  };
  /// The last pass, while a further prompt could still join it.
  struct LastPass {
    double room = 0;  ///< in tokens
    double requests = 0;
    double starts = 0;
  };

  std::int32_t requests() const { return requests_; }
  /// Until it is done. What is overdue is expected to take as long again, up to a point.
  double wait(double now) const {
    if (requests_ == 0) return 0;
    return now < ends_ ? ends_ - now : std::min(now - ends_, 3 * work_ms_);
  }
  LastPass last_pass(double now) const {
    return requests_ > 0 && now <= last_.starts ? last_ : LastPass{};
  }

  /// A prefill that should take `ms`. An idle backlog starts on it within `delay_ms`.
  void add(double tokens, double ms, double pass_tokens, double delay_ms, double now);
  /// One that was added with `tokens` and `ms` is over. Without `terms` it was cut short.
  std::optional<Spell> remove(double tokens, double ms, const std::optional<Terms>& terms,
                              double pass_tokens, double now);

 private:
  std::int32_t requests_ = 0;
  double tokens_ = 0;
  double work_ms_ = 0;
  double ends_ = 0;
  LastPass last_;

  double spell_began_ = 0;
  double spell_tokens_ = 0;
  Terms spell_terms_{};
  bool spell_is_whole_ = true;
};

/// Amounts of load, or their sums over time.
struct Activity {
  double requests = 0;  ///< that decode
  double context = 0;   ///< their prompts' tokens
  double prefill = 0;   ///< the share of time that it takes a typical target
};

/// A target's load over time.
class History {
 public:
  struct Mark {
    Activity sum;
    double at = 0;
  };

  Mark mark(double now) const;
  /// The mean since `from`.
  Activity since(const Mark& from, double now) const;
  /// The mean, in which each `fade` makes the past count less.
  Activity usual(double now) const { return since(faded_, now); }
  const Activity& current() const { return current_; }

  /// Only the first call counts.
  void start(double now) {
    if (!std::exchange(has_started_, true)) last_.at = faded_.at = now;
  }
  void add_decoding(double requests, double context, double now);
  void add_prefill(double ms) { last_.sum.prefill += ms; }
  void fade(double share, double now);

 private:
  bool has_started_ = false;
  Activity current_;
  Mark last_;
  Mark faded_;
};

}  // namespace servecast::routing::thompson
