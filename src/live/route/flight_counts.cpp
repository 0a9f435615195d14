// What a flight adds to the metrics.

#include <algorithm>

#include "live/route/flight.h"

namespace servecast::live::route {
namespace {

double seconds_of(Duration duration) { return to_ms(duration) / 1000; }

}  // namespace

void Flight::count_placement(const routing::Decision& decision) {
  Meters& meters = hub_.meters;
  meters.placements.Increment();
  seat_.worker->series().decisions.Increment();
  seat_.worker->series().requests.Increment();
  if (decision.selected_blocks != routing::Decision::kUnknown) {
    const double block_size = hub_.setup.fleet.block_size;
    meters.hit_rate.Observe(decision.selected_blocks * block_size / inquiry_.prompt.length);
    meters.selected_cached_tokens.Increment(decision.selected_blocks * block_size);
    meters.best_cached_tokens.Increment(decision.best_blocks * block_size);
  }
  if (!meters.learner || !seat_.rank->series.arm) return;
  seat_.rank->series.arm->decisions.Increment();
  meters.learner->prompt_tokens.Observe(inquiry_.prompt.length);
  if (failed_on_ != routing::kNoTarget) return;
  workload::Hints hints = inquiry_.tags.hints;
  meters.learner->budgets.count(hints, hub_.loop.now());
  meters.learner->reuse_budget.Observe(std::max(0, hints.reuse_budget));
}

void Flight::count_tokens(Tokens count, Time now) {
  const bool is_first = counted_tokens_ == 0;
  if (is_first) model_->first_token_seconds.Observe(seconds_of(now - arrival_));
  for (Tokens gap = is_first ? 1 : 0; gap < count; ++gap)
    model_->inter_token_seconds.Observe(is_first ? 0 : seconds_of(now - last_token_at_) / count);
  model_->output_tokens.Increment(count);
  counted_tokens_ += count;
  last_token_at_ = now;
}

void Flight::count_attempt(routing::Fate fate, Time now) {
  WorkerSeries& series = seat_.worker->series();
  series.duration_seconds.Observe(seconds_of(now - sent_at_));
  if (auto& arm = seat_.rank->series.arm) arm->feedback_seconds.Observe(seconds_of(now - sent_at_));
  if (fate != routing::Fate::kFailed) return;
  series.errors.Increment();
  hub_.meters.engine_errors.Increment();
}

void Flight::count_end(Ending ending) {
  Meters& meters = hub_.meters;
  ModelSeries& model = model_ ? *model_ : meters.model(inquiry_.model);
  const double seconds = seconds_of(hub_.loop.now() - arrival_);
  model.requests(endpoint_, inquiry_.streams, ending).Increment();
  model.duration_seconds.Observe(seconds);
  meters.latency_seconds.Observe(seconds);
  if (!model_) return;
  const Usage& usage = answer_.usage();
  const Tokens input = usage.prompt.value_or(inquiry_.prompt.length);
  const Tokens output = answer_.output_tokens();
  model.input_tokens.Increment(input);
  model.input_length.Observe(input);
  model.output_tokens.Increment(std::max(0, output - counted_tokens_));
  model.output_length.Observe(output);
  meters.tokens_in.Increment(input);
  meters.tokens_out.Increment(output);
  if (!usage.prompt) return;
  model.cached_length.Observe(usage.cached.value_or(0));
  meters.usage_prompt_tokens.Increment(input);
  meters.usage_cached_tokens.Increment(usage.cached.value_or(0));
}

void Flight::add_to_gauges() const {
  if (endpoint_ == Endpoint::kOther) return;
  ModelSeries& model = hub_.meters.model(inquiry_.model);
  hub_.meters.active.Increment();
  model.inflight.Increment();
  if (seat_.worker) model.active.Increment();
  if (counted_tokens_ > 0) return;
  model.queued.Increment();
  if (seat_.worker) model.awaiting_first_token.Increment();
}

}  // namespace servecast::live::route
