#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "routing/policy.h"
#include "routing/thompson/ledger.h"
#include "routing/thompson/time_model.h"

namespace servecast::routing::thompson {

enum PrefillTerm : std::uint8_t { kSpells, kPasses, kTokens, kAttended, kDecodeMs };
enum DecodeTerm : std::uint8_t { kSteps, kRequests, kContext, kPrefillMs };

/// What is believed of one target.
struct Belief {
  Backlog backlog;
  History history;
  double pass_tokens = 1;
  Pace prefill_pace;
  Pace decode_pace;
  double failures = 0;  ///< in a row
  double overlap = 0;   ///< of the last request that it got

  // These change only when it gets a request, ends one, or has its turn to age.
  double prefill_factor = 1;  ///< drawn
  double decode_factor = 1;   ///< likewise
  double slowness = 1;        ///< the expected pace of the two together
  double distrust = 1;
  Activity usual;
};

/// What the traffic has been like lately.
struct Usual {
  RecentMean output{256};
  RecentMean first_token_ms{250};
  RecentMean decode_ms{2000};
  RecentMean follows_up{0.5};  ///< the share that had a prefix on some targets only
  RecentMean turn_ms{0};       ///< what those took to prefill
  RecentMean busy{0};          ///< the share of time that a target prefills
  RecentMean sensitivity{0};
  bool has_hits = false;
};

/// All that `thompson` learns, from its own placements and from when their first tokens and ends
/// came. Times are in milliseconds.
class Beliefs {
 public:
  Beliefs(Stage stage, RandomStream random);

  const Belief& of(TargetId target) const { return targets_[target]; }
  const Usual& usual() const { return usual_; }
  const Regression& prefill() const { return prefill_.typical(); }
  const Regression& decode() const { return decode_.typical(); }
  bool prefills() const { return stage_ != Stage::kDecode; }
  bool decodes() const { return stage_ != Stage::kPrefill; }

  /// What a load adds to each step of a typical target.
  double load_ms(double requests, double context) const {
    return decode().weights()[kRequests] * requests + decode().weights()[kContext] * context;
  }
  /// A step of a target as it is loaded now; 0 if nothing decodes.
  double step_ms(const Belief& own) const;
  /// A hint is trusted as far as earlier ones came true.
  double output_of(const workload::Hints& hints) const;
  Learning learning() const;

  void on_target(TargetId target);
  void on_placed(const Call& call, const View& view, TargetId target, const Terms& prefill);
  void on_first_token(const Booking& booking, double now);
  void on_end(const Booking& booking, Fate fate, double now);

 private:
  /// A request that has not ended.
  struct Flight {
    Terms prefill{};
    double prefill_ms = 0;
    History::Mark first_token{};
  };

  void note_reuse(const View& view, TargetId target, double prefill_ms);
  void age_next(double now);
  void draw(Belief& own, double now);
  void end_prefill(Belief& own, const Flight& flight, bool is_timed, double now);
  void learn_decode(Belief& own, const Booking& booking, const Flight& flight, double now);
  void learn_output(const Booking& booking);

  Stage stage_;
  RandomStream random_;
  std::vector<Belief> targets_;
  std::unordered_map<workload::RequestId, Flight> flights_;
  std::size_t turn_ = 0;

  TimeModel prefill_;
  TimeModel decode_;
  Regression hinted_output_{{0.2, 0.8}};
  Usual usual_;
  Learning totals_;
};

}  // namespace servecast::routing::thompson
