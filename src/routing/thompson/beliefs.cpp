#include "routing/thompson/beliefs.h"

#include <algorithm>
#include <cmath>

namespace servecast::routing::thompson {
namespace {

// Only their proportions matter.
constexpr Terms kPrefillGuess = {5, 5, 0.03, 1e-6, 1};
constexpr Terms kDecodeGuess = {8, 0.05, 3e-5, 1, 0};

/// For a target that does not say.
constexpr double kUsualPassTokens = 8192;
/// A target's usual load is that of about so many requests of its own.
constexpr double kRoundsRemembered = 3;

}  // namespace

Beliefs::Beliefs(Stage stage, RandomStream random)
    : stage_(stage), random_(random), prefill_(kPrefillGuess), decode_(kDecodeGuess) {}

double Beliefs::step_ms(const Belief& own) const {
  const Activity& load = own.history.current();
  if (load.requests == 0 || !decodes()) return 0;
  return own.decode_factor * (decode().weights()[kSteps] + load_ms(load.requests, load.context));
}

double Beliefs::output_of(const workload::Hints& hints) const {
  if (!decodes()) return 0;
  if (hints.output_tokens == 0) return *usual_.output;
  return hinted_output_.predict({*usual_.output, static_cast<double>(hints.output_tokens)});
}

Learning Beliefs::learning() const {
  Learning all = totals_;
  all.pending = std::ssize(flights_);
  for (const Belief& own : targets_)
    all.arms.push_back({own.overlap, 1 / (1 + own.slowness * own.distrust)});
  return all;
}

void Beliefs::on_target(TargetId target) {
  if (target >= targets_.size()) targets_.resize(target + 1);
  targets_[target] = {.pass_tokens = kUsualPassTokens};
}

void Beliefs::on_placed(const Call& call, const View& view, TargetId target, const Terms& prefill) {
  const double now = to_ms(view.now);
  Belief& own = targets_[target];
  Flight& flight = flights_[call.id];
  own.history.start(now);
  if (prefills()) {
    if (const Tokens budget = view.loads[target].info.max_batched_tokens; budget > 0)
      own.pass_tokens = budget;
    const double typical_ms = prefill_.typical().predict(prefill);
    flight = {prefill, std::exp(own.prefill_pace.mean()) * typical_ms};
    own.backlog.add(prefill[kTokens], flight.prefill_ms, own.pass_tokens, step_ms(own) / 2, now);
    note_reuse(view, target, typical_ms);
  }
  usual_.sensitivity.add(call.hints.latency_sensitivity);
  draw(own, now);
  age_next(now);
}

void Beliefs::on_first_token(const Booking& booking, double now) {
  Belief& own = targets_[booking.target];
  Flight& flight = flights_.at(booking.call.id);
  end_prefill(own, flight, true, now);
  own.history.add_decoding(1, booking.call.prompt.length, now);
  flight.first_token = own.history.mark(now);
}

void Beliefs::on_end(const Booking& booking, Fate fate, double now) {
  Belief& own = targets_[booking.target];
  const Flight flight = flights_.extract(booking.call.id).mapped();
  const bool is_done = fate == Fate::kCompleted;
  if (is_done && decodes()) {
    learn_decode(own, booking, flight, now);
    learn_output(booking);
  }
  if (booking.first_token == kNever) {
    end_prefill(own, flight, is_done && booking.generated <= 1, now);
  } else {
    own.history.add_decoding(-1, -booking.call.prompt.length, now);
  }
  if (fate != Fate::kCanceled) own.failures = is_done ? 0 : std::min(own.failures + 1, 10.0);
  totals_.timeouts += fate == Fate::kExpired ? 1 : 0;
  draw(own, now);
}

void Beliefs::note_reuse(const View& view, TargetId target, double prefill_ms) {
  const auto [least, most] = std::ranges::minmax(view.on_disk);
  usual_.has_hits |= most > 0;
  targets_[target].overlap = view.weighted_blocks(target) / std::max(1, view.prompt_blocks);
  // A prefix that all targets have draws no request to any.
  const bool follows_up = 2 * (most - least) > view.prompt_blocks;
  usual_.follows_up.add(follows_up ? 1 : 0);
  if (!follows_up) return;
  usual_.turn_ms.add(prefill_ms);
  const bool stays = 2 * (view.on_disk[target] - least) > view.prompt_blocks;
  ++(stays ? totals_.sticky : totals_.switched);
}

// Beliefs age by decisions, not by seconds, so exploring takes the same share of any traffic.
void Beliefs::age_next(double now) {
  turn_ = (turn_ + 1) % targets_.size();
  Belief& own = targets_[turn_];
  own.prefill_pace.age();
  own.decode_pace.age();
  own.history.fade(1 / kRoundsRemembered, now);
  own.failures *= 0.9;
  draw(own, now);
  usual_.busy.add(std::min(1.0, own.usual.prefill));
}

// Only a draw that flatters a target counts: shunning one on a whim costs cache and teaches
// nothing.
void Beliefs::draw(Belief& own, double now) {
  const double luck = random_.uniform();
  const auto factor = [&](const Pace& pace) {
    return std::exp(std::min(pace.draw(luck, random_), pace.mean()));
  };
  own.prefill_factor = factor(own.prefill_pace);
  own.decode_factor = factor(own.decode_pace);
  const double both = own.prefill_pace.mean() + own.decode_pace.mean();
  own.slowness = std::exp(stage_ == Stage::kWhole ? both / 2 : both);
  own.distrust = std::max(1.0, own.failures * own.failures);
  own.usual = own.history.usual(now);
}

void Beliefs::end_prefill(Belief& own, const Flight& flight, bool is_timed, double now) {
  if (!prefills()) return;
  own.history.add_prefill(prefill().predict(flight.prefill));
  std::optional<Backlog::Spell> spell = own.backlog.remove(
      flight.prefill[kTokens], flight.prefill_ms,
      is_timed ? std::optional(flight.prefill) : std::nullopt, own.pass_tokens, now);
  if (!spell) return;
  spell->terms[kSpells] = 1;
  prefill_.learn(spell->terms, spell->ms, own.prefill_pace);
  draw(own, now);
}

void Beliefs::learn_decode(Belief& own, const Booking& booking, const Flight& flight, double now) {
  constexpr Tokens kFewestSteps = 8;
  const double steps = booking.generated - 1;
  const bool was_streamed = booking.first_token != kNever;
  const double ms =
      was_streamed ? now - flight.first_token.at : now - to_ms(booking.placed) - flight.prefill_ms;
  if (ms <= 0) return;
  usual_.decode_ms.add(ms);
  usual_.first_token_ms.add(now - to_ms(booking.call.arrival) - ms);
  if (steps < kFewestSteps) return;
  // Of an answer that came whole, it is unknown what it met. What is in flight now stands in.
  const double peers = std::max(1, own.backlog.requests()) + own.history.current().requests;
  const Activity met = was_streamed
                           ? own.history.since(flight.first_token, now)
                           : Activity{peers, peers * booking.call.prompt.length, own.usual.prefill};
  decode_.learn({steps, steps * met.requests, steps * met.context, met.prefill * ms}, ms,
                own.decode_pace);
}

void Beliefs::learn_output(const Booking& booking) {
  usual_.output.add(booking.generated);
  if (const double hinted = booking.call.hints.output_tokens; hinted > 0)
    hinted_output_.learn({*usual_.output, hinted}, booking.generated, *usual_.output + 1);
}

}  // namespace servecast::routing::thompson
