#include "routing/thompson/ledger.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace servecast::routing::thompson {

void Backlog::add(double tokens, double ms, double pass_tokens, double delay_ms, double now) {
  if (requests_ == 0) {
    *this = {};
    spell_began_ = now;
    ends_ = now + delay_ms;
  }
  const LastPass joined = last_pass(now);
  ends_ = std::max(ends_, now) + ms;
  if (tokens <= joined.room) {
    last_ = {joined.room - tokens, joined.requests + 1, joined.starts};
  } else {
    const double beyond = tokens - joined.room;
    const double rest = beyond - (std::ceil(beyond / pass_tokens) - 1) * pass_tokens;
    last_ = {pass_tokens - rest, 1, std::max(now, ends_ - ms * (rest / tokens))};
  }
  ++requests_;
  tokens_ += tokens;
  work_ms_ += ms;
}

std::optional<Backlog::Spell> Backlog::remove(double tokens, double ms,
                                              const std::optional<Terms>& terms, double pass_tokens,
                                              double now) {
  // Of a spell that is cut off, the last pass may have done some of the next.
  constexpr double kLongSpellPasses = 8;

  --requests_;
  tokens_ -= tokens;
  work_ms_ -= ms;
  if (requests_ > 0) {
    const double may_be_done = std::min(1.0, pass_tokens / tokens_);
    const double ends =
        std::min(std::max(ends_, now + work_ms_ * (1 - may_be_done)), now + work_ms_);
    last_.starts += ends - ends_;
    ends_ = ends;
  }

  spell_is_whole_ &= terms.has_value();
  if (terms) std::ranges::transform(spell_terms_, *terms, spell_terms_.begin(), std::plus());
  spell_tokens_ += tokens;
  if (requests_ > 0 && spell_tokens_ < kLongSpellPasses * pass_tokens) return std::nullopt;
  const auto spell =
      spell_is_whole_ ? std::optional(Spell{spell_terms_, now - spell_began_}) : std::nullopt;
  spell_began_ = now;
  spell_tokens_ = 0;
  spell_terms_ = {};
  spell_is_whole_ = true;
  return spell;
}

History::Mark History::mark(double now) const {
  const double ms = now - last_.at;
  return {{last_.sum.requests + current_.requests * ms, last_.sum.context + current_.context * ms,
           last_.sum.prefill},
          now};
}

Activity History::since(const Mark& from, double now) const {
  const double ms = now - from.at;
  if (ms <= 0) return current_;
  const Activity sum = mark(now).sum;
  return {(sum.requests - from.sum.requests) / ms, (sum.context - from.sum.context) / ms,
          (sum.prefill - from.sum.prefill) / ms};
}

void History::add_decoding(double requests, double context, double now) {
  last_ = mark(now);
  current_.requests += requests;
  current_.context += context;
}

void History::fade(double share, double now) {
  const Activity sum = mark(now).sum;
  faded_ = {{std::lerp(faded_.sum.requests, sum.requests, share),
             std::lerp(faded_.sum.context, sum.context, share),
             std::lerp(faded_.sum.prefill, sum.prefill, share)},
            std::lerp(faded_.at, now, share)};
}

}  // namespace servecast::routing::thompson
