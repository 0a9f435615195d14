// The target on which a request adds the least latency, its own and that of others, by times that
// are learnt from outcomes. docs/thompson.md has the reasoning.

#include <algorithm>
#include <cmath>
#include <optional>

#include "routing/policies/policies.h"
#include "routing/thompson/beliefs.h"

namespace servecast::routing {
namespace thompson {
namespace {

/// It looks no further ahead than this many calls of a conversation.
constexpr double kMostTurns = 16;
/// Keeps the price of work finite in an overload.
constexpr double kMostBusy = 0.75;

/// What is expected of a request, wherever it goes.
struct Outlook {
  double now = 0;
  double prompt = 0;
  double per_token = 0;  // of the prompt
  double output = 0;
  double shared_steps = 0;  // with any one request that is in flight
  double added_ms = 0;      // to each step
  double turns = 0;         // that will follow it to its target
  double first_token_weight = 1;
  double urgency = 1;
  double stretch = 1;  // of any work, by the prefills that cut in
};

/// What placing a request on a target is expected to add, in milliseconds.
struct Delays {
  double first_token = 0;
  double rest = 0;

  double weighted(const Outlook& outlook) const {
    return outlook.first_token_weight * first_token + rest;
  }
};

class Thompson final : public Policy {
 public:
  explicit Thompson(const Context& context)
      : fleet_(context.fleet),
        may_hold_(!context.settings.keys.has_thresholds()),
        picker_(context.random),
        beliefs_(fleet_.stage, RandomStream(picker_.random().bits(), "paces")) {}

  Needs needs() const override { return {.blocks = true}; }
  std::optional<Learning> learning() const override { return beliefs_.learning(); }

  Choice choose(const Call& call, const View& view) override {
    const Outlook outlook = look_ahead(call, view);
    const TargetId target = picker_.cheapest(
        view.eligible, [&](TargetId candidate) { return cost(outlook, view, candidate); });
    const Terms prefill = prefill_terms(outlook, view, target);
    if (const std::optional<double> ms = hold_for(call, outlook, beliefs_.of(target), prefill))
      return Choice::hold(view.now + from_ms(*ms));
    beliefs_.on_placed(call, view, target, prefill);
    return {target};
  }

  void on_target(TargetId target) override { beliefs_.on_target(target); }
  void on_first_token(const Booking& booking, Time now) override {
    beliefs_.on_first_token(booking, to_ms(now));
  }
  void on_end(const Booking& booking, Fate fate, Time now) override {
    beliefs_.on_end(booking, fate, to_ms(now));
  }

 private:
  Outlook look_ahead(const Call& call, const View& view) const {
    const Usual& usual = beliefs_.usual();
    const workload::Hints& hints = call.hints;
    Outlook outlook{.now = to_ms(view.now),
                    .prompt = static_cast<double>(call.prompt.length),
                    .per_token = 1.0 / std::max(1, call.prompt.length),
                    .output = beliefs_.output_of(hints),
                    .urgency = (1 + hints.latency_sensitivity) / (1 + *usual.sensitivity),
                    .stretch = 1 / (1 - std::min(*usual.busy, kMostBusy))};
    // A percent of the usual time to a first token counts as much as a percent of the whole
    // latency.
    if (fleet_.stage == Stage::kWhole)
      outlook.first_token_weight = 2 + *usual.decode_ms / (*usual.first_token_ms + 1e-3);
    // Two lengths that are exponential overlap for this long.
    outlook.shared_steps = outlook.output * *usual.output / (outlook.output + *usual.output + 1);
    outlook.added_ms = beliefs_.load_ms(1, outlook.prompt);
    const double turns = hints.reuse_budget >= 0
                             ? hints.reuse_budget
                             : *usual.follows_up / std::max(1e-3, 1 - *usual.follows_up);
    if (beliefs_.prefills()) outlook.turns = std::min(turns, kMostTurns);
    return outlook;
  }

  Terms prefill_terms(const Outlook& outlook, const View& view, TargetId target) const {
    if (!beliefs_.prefills()) return {};
    double blocks = view.weighted_blocks(target);
    // What is being prefilled will be cached by the time that this request gets its turn.
    if (beliefs_.usual().has_hits) blocks = std::max<double>(blocks, view.in_use[target]);
    const double tokens = std::max(1.0, outlook.prompt - blocks * fleet_.block_size);
    const Belief& own = beliefs_.of(target);
    const double beyond = tokens - own.backlog.last_pass(outlook.now).room;
    double passes = beyond > 0 ? 1 : 0;
    if (beyond > own.pass_tokens) passes = std::ceil(beyond / own.pass_tokens);
    const Activity& load = own.history.current();
    return {0, passes, tokens, tokens * (outlook.prompt - tokens / 2),
            passes * beliefs_.load_ms(load.requests, load.context)};
  }

  double cost(const Outlook& outlook, const View& view, TargetId target) const {
    const Belief& own = beliefs_.of(target);
    const Load& load = view.loads[target];
    Delays mine{memory_wait(view, target)};
    Delays others;
    if (beliefs_.decodes()) add_decode(outlook, own, load, mine, others);
    if (beliefs_.prefills()) {
      const Terms terms = prefill_terms(outlook, view, target);
      add_prefill(outlook, own, load, terms, mine, others);
      add_later_turns(outlook, own, terms[kTokens] * outlook.per_token, others);
    }
    return own.distrust * (outlook.urgency * mine.weighted(outlook) + others.weighted(outlook));
  }

  // A prefill holds up the prompts whose pass it joins, those that come behind it, and all decodes.
  void add_prefill(const Outlook& outlook, const Belief& own, const Load& load, const Terms& terms,
                   Delays& mine, Delays& others) const {
    const double work = own.prefill_factor * beliefs_.prefill().predict(terms);
    mine.first_token += own.backlog.wait(outlook.now) + work +
                        own.prefill_factor * beliefs_.prefill().weights()[kSpells];
    if (const Backlog::LastPass last = own.backlog.last_pass(outlook.now); last.requests > 0)
      others.first_token += last.requests * work * std::min(1.0, last.room / terms[kTokens]);
    others.first_token += (outlook.stretch - 1) * work;
    if (beliefs_.decodes()) others.rest += load.requests * work;
  }

  // The requests in flight give way to the usual load as they end.
  void add_decode(const Outlook& outlook, const Belief& own, const Load& load, Delays& mine,
                  Delays& others) const {
    const double pace = own.decode_factor * outlook.stretch;
    const double usual_steps = outlook.output - outlook.shared_steps;
    mine.rest +=
        pace * (outlook.output * (beliefs_.decode().weights()[kSteps] + outlook.added_ms) +
                outlook.shared_steps * beliefs_.load_ms(load.requests, load.prompt_tokens) +
                usual_steps * beliefs_.load_ms(own.usual.requests, own.usual.context));
    others.rest += pace * outlook.added_ms *
                   (outlook.shared_steps * load.requests + usual_steps * own.usual.requests);
  }

  /// The rest of a conversation follows it, and meets the target's pace and usual load, which it
  /// slows in turn. Where the prompt is cached that load is partly the conversation's own, so it
  /// counts only by the share of the prompt that is `cold`.
  void add_later_turns(const Outlook& outlook, const Belief& own, double cold,
                       Delays& others) const {
    const Usual& usual = beliefs_.usual();
    const double pace = own.slowness + 2 * cold * own.usual.prefill;
    others.first_token += outlook.turns * *usual.turn_ms * pace;
    if (!beliefs_.decodes()) return;
    const double crowding_ms = beliefs_.load_ms(own.usual.requests, own.usual.context) +
                               outlook.added_ms * own.usual.requests;
    others.rest +=
        outlook.turns * (*usual.decode_ms * pace + 2 * cold * *usual.output * crowding_ms);
  }

  /// Until enough requests have ended for its blocks to fit.
  double memory_wait(const View& view, TargetId target) const {
    const Load& load = view.loads[target];
    const Usual& usual = beliefs_.usual();
    const double free_blocks =
        load.info.blocks - load.blocks - (view.prompt_blocks - view.in_use[target]);
    const double lacking =
        (load.requests / 2.0 + 1) * *usual.output - free_blocks * fleet_.block_size;
    if (lacking <= 0 || load.blocks <= 0 || load.info.blocks == 0) return 0;
    return *usual.decode_ms * beliefs_.of(target).decode_factor * lacking /
           (std::min<double>(load.blocks, load.info.blocks) * fleet_.block_size);
  }

  /// A prompt that would only queue at its target waits here instead, where shorter ones pass it
  /// and it can still go elsewhere. It goes once the last pass ahead of it has begun, or once it
  /// has waited for as long as its own prefill takes.
  std::optional<double> hold_for(const Call& call, const Outlook& outlook, const Belief& own,
                                 const Terms& prefill) const {
    const Backlog::LastPass last = own.backlog.last_pass(outlook.now);
    if (!may_hold_ || last.requests == 0) return std::nullopt;
    const double work = own.prefill_factor * beliefs_.prefill().predict(prefill);
    const double step = beliefs_.step_ms(own);
    const double extra_pass = own.prefill_factor * beliefs_.prefill().weights()[kPasses] + step;
    const double patience = work - (outlook.now - to_ms(call.arrival));
    if (last.requests * work <= extra_pass || patience <= 0) return std::nullopt;
    return std::min(last.starts - outlook.now + step / 2, patience) + 0.001;
  }

  const Fleet& fleet_;
  const bool may_hold_;  // a queue that the user has set up takes its place
  Picker picker_;
  Beliefs beliefs_;
};

}  // namespace
}  // namespace thompson

std::unique_ptr<Policy> make_thompson(const Context& context) {
  return std::make_unique<thompson::Thompson>(context);
}

}  // namespace servecast::routing
