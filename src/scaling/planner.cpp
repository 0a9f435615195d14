#include "scaling/planner.h"

#include <algorithm>
#include <cmath>

#include "scaling/load_rules.h"

namespace servecast::scaling {
namespace {

using Why = Decision::Why;

/// Multiplied, so that rounding does not add up.
Duration tick_after(std::int64_t ticks, double interval_seconds) {
  return from_ms(std::min(static_cast<double>(ticks + 1) * interval_seconds * 1000, kMaxRunMs));
}

void overrule(Decision& decision, int workers, Why why) {
  if (workers == decision.to) return;
  decision.to = workers;
  decision.why = why;
}

bool is_idle(const Step& step) {
  return step.prefill_tokens + step.decode_requests + step.queued_prefill_tokens +
             step.queued_decode_kv_tokens ==
         0;
}

Decision describe(Time now, const PoolLimits& limits, const Reading& reading) {
  Decision decision{
      .at = now, .role = limits.role, .from = reading.workers(), .to = reading.workers()};
  for (const Step& step : reading.latest) {
    decision.kv_usage = std::max(decision.kv_usage, kv_usage(limits, step));
    decision.queued_prefill_tokens =
        std::max<std::int64_t>(decision.queued_prefill_tokens, step.queued_prefill_tokens);
  }
  return decision;
}

}  // namespace

Planner::Planner(const Settings& settings, std::span<const PoolLimits> pools)
    : settings_(settings),
      requests_(settings.keys),
      input_tokens_(settings.keys),
      output_tokens_(settings.keys) {
  for (const PoolLimits& limits : pools)
    pools_.push_back({limits, PoolModel(settings, limits),
                      settings.keys.fewest_workers(static_cast<config::Role>(limits.role)),
                      settings.gpus_per_worker.at(pools_.size())});
}

void Planner::on_arrival(Tokens prompt) {
  constexpr double kDecay = 1 - 1.0 / 64;
  prompts_ = {prompts_.sum + prompt, prompts_.count + 1};
  recent_prompts_ = {kDecay * recent_prompts_.sum + prompt, kDecay * recent_prompts_.count + 1};
}

void Planner::on_completion(Tokens output) {
  outputs_ = {outputs_.sum + output, outputs_.count + 1};
}

Duration Planner::next_tick() const { return std::min(next_load_tick(), next_throughput_tick()); }

std::vector<Decision> Planner::tick(Time now, std::span<const Reading> readings) {
  const Duration due = next_tick();
  const bool steps = next_load_tick() == due && settings_.keys.scales_by_load();
  const std::optional<Demand> demand =
      next_throughput_tick() == due ? std::optional(forecast()) : std::nullopt;
  if (next_load_tick() == due) ++load_ticks_;
  if (demand) ++throughput_ticks_;

  const auto any = [&](int Reading::* count) {
    return std::ranges::any_of(readings, [&](const Reading& pool) { return pool.*count > 0; });
  };
  std::vector<Decision> decisions;
  for (std::size_t i = 0; i < pools_.size(); ++i) {
    Pool& pool = pools_[i];
    Decision& decision = decisions.emplace_back(describe(now, pool.limits, readings[i]));
    if (settings_.keys.target == config::PlannerTarget::kSla) pool.model.learn(readings[i]);
    if (demand) follow_throughput(pool, *demand, decision);
    if (steps && (any(&Reading::down) || any(&Reading::draining))) {
      decision.why = any(&Reading::down) ? Why::kNotReporting : Why::kDraining;
    } else if (steps) {
      follow_load(pool, readings[i], decision);
      if (any(&Reading::starting))
        overrule(decision, std::min(decision.to, decision.from), Why::kStarting);
    }
    overrule(decision, std::max(decision.to, pool.fewest), Why::kMinimum);
  }
  keep_to_budget(decisions);
  return decisions;
}

Duration Planner::next_load_tick() const {
  return tick_after(load_ticks_, settings_.keys.load_adjustment_interval_seconds);
}

Duration Planner::next_throughput_tick() const {
  if (!settings_.keys.scales_by_throughput()) return Duration::max();
  return tick_after(throughput_ticks_, settings_.keys.throughput_adjustment_interval_seconds);
}

// An interval without requests says nothing about their lengths.
Demand Planner::forecast() {
  requests_.add(prompts_.count);
  if (prompts_.count > 0) input_tokens_.add(prompts_.value());
  if (outputs_.count > 0) output_tokens_.add(outputs_.value());
  prompts_ = outputs_ = {};
  return {requests_.next(), input_tokens_.next(), output_tokens_.next()};
}

void Planner::follow_throughput(Pool& pool, const Demand& demand, Decision& decision) const {
  const config::Planner& keys = settings_.keys;
  decision.forecast = demand;
  const bool knows_outputs = demand.output_tokens > 0 || pool.limits.role == engine::Role::kPrefill;
  double needed = 0;
  if (demand.requests > 0) {
    if (!pool.model.is_ready() || !knows_outputs) {
      decision.why = Why::kTooFewPasses;
      return;
    }
    needed = std::ceil(demand.requests / keys.throughput_adjustment_interval_seconds /
                       pool.model.requests_per_second(demand));
  }
  const int reach = keys.max_throughput_scaling_replicas;
  const double highest = decision.from + reach;
  pool.floor = std::max(needed < highest ? static_cast<int>(needed) : decision.from + reach,
                        decision.from - reach);
  if (!keys.scales_by_load()) overrule(decision, pool.floor, Why::kThroughput);
}

void Planner::follow_load(const Pool& pool, const Reading& reading, Decision& decision) const {
  const config::PlannerTarget target = settings_.keys.target;
  int step = 0;
  if (target != config::PlannerTarget::kSla) {
    step = step_by_thresholds(target, pool.limits, reading);
  } else if (std::ranges::all_of(reading.latest, is_idle)) {
    step = -1;
  } else if (pool.model.is_ready()) {
    step =
        step_by_sla(settings_, pool.limits, pool.model, recent_prompts_.value(), reading, decision);
  } else {
    decision.why = Why::kTooFewPasses;
  }
  overrule(decision, decision.from + step, Why::kLoad);
  overrule(decision, std::max(decision.to, pool.floor), Why::kThroughput);
}

// Two pools shrink in proportion, and the decode pool gets what rounding leaves.
void Planner::keep_to_budget(std::span<Decision> decisions) const {
  const auto gpus = [&](std::size_t pool, std::int64_t workers) {
    return workers * pools_[pool].gpus_per_worker;
  };
  std::int64_t budget = settings_.keys.max_num_gpus;
  const auto limit = [&](std::size_t pool, std::int64_t workers) {
    workers = std::clamp<std::int64_t>(workers, pools_[pool].fewest, decisions[pool].to);
    overrule(decisions[pool], static_cast<int>(workers), Why::kBudget);
  };
  if (pools_.size() == 2) {
    const std::int64_t wanted = gpus(0, decisions[0].to) + gpus(1, decisions[1].to);
    if (wanted <= budget) return;
    limit(0, std::min(decisions[0].to * budget / wanted,
                      (budget - gpus(1, pools_[1].fewest)) / gpus(0, 1)));
    budget -= gpus(0, decisions[0].to);
  }
  limit(pools_.size() - 1, budget / pools_.back().gpus_per_worker);
}

}  // namespace servecast::scaling
