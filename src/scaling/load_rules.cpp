#include "scaling/load_rules.h"

#include <algorithm>

namespace servecast::scaling {
namespace {

using config::PlannerTarget;
using engine::Role;

/// What the load of each worker is multiplied by when one leaves.
double consolidation(const Reading& reading) {
  return reading.active > 1 ? reading.active / (reading.active - 1.0) : 1;
}

/// How the busiest rank compares with a target's thresholds.
struct Level {
  double value = 0;
  double upper = 0;
  bool is_high = false;
  bool is_low = false;
};

Level queue_level(PlannerTarget target, double tokens, double context_length) {
  if (target == PlannerTarget::kLoad) return {tokens, 1, tokens >= 1, tokens == 0};
  const double share = tokens / context_length;
  if (target == PlannerTarget::kLatency) return {share, 0.1, share >= 0.1, share == 0};
  return {share, 1, share >= 1, share < 0.1};
}

Level kv_level(PlannerTarget target, double usage) {
  if (target == PlannerTarget::kLoad) return {usage, 0.9, usage >= 0.9, usage <= 0.7};
  if (target == PlannerTarget::kLatency) return {usage, 0.4, usage > 0.4, usage < 0.1};
  return {usage, 1, usage > 1, usage < 0.6};
}

/// What one latency says, over the ranks so far.
struct Vote {
  bool all_miss = true;
  bool all_have_room = true;
};

}  // namespace

double kv_usage(const PoolLimits& limits, const Step& step) {
  const double prompts = limits.role == Role::kAggregated ? step.queued_prefill_tokens : 0;
  return (step.decode_kv_tokens + step.queued_decode_kv_tokens + prompts) / limits.kv_tokens;
}

int step_by_thresholds(PlannerTarget target, const PoolLimits& limits, const Reading& reading) {
  const bool prefills = limits.role == Role::kPrefill;
  double most = 0;
  for (const Step& step : reading.latest)
    most = std::max(most, prefills ? step.queued_prefill_tokens : kv_usage(limits, step));
  const Level level =
      prefills ? queue_level(target, most, limits.context_length) : kv_level(target, most);
  if (level.is_high) return 1;
  return level.is_low && consolidation(reading) * level.value < level.upper ? -1 : 0;
}

int step_by_sla(const Settings& settings, const PoolLimits& limits, const PoolModel& model,
                double prompt, const Reading& reading, Decision& decision) {
  const double margin = settings.keys.load_scaling_down_sensitivity / 100;
  const double times = consolidation(reading);
  Vote ttft{.all_miss = limits.role != Role::kDecode};
  Vote itl{.all_miss = limits.role != Role::kPrefill};
  for (const Step& step : reading.latest) {
    const double kv = step.decode_kv_tokens + step.queued_decode_kv_tokens;
    const double queued = step.queued_prefill_tokens;
    if (limits.role != Role::kDecode) {
      const double ms = model.ttft_ms(prompt, queued, step.decode_kv_tokens);
      decision.ttft_ms = std::max(ms, decision.ttft_ms.value_or(0));
      ttft.all_miss &= ms > settings.ttft_ms;
      // No number of workers shortens a request's own prefill, so the margin is on the rest.
      const double own_ms = model.ttft_ms(prompt, 0, times * kv);
      ttft.all_have_room &= model.ttft_ms(prompt, times * queued, times * kv) - own_ms <
                            (settings.ttft_ms - own_ms) * margin;
    }
    if (limits.role != Role::kPrefill) {
      const double ms = model.itl_ms(kv);
      decision.itl_ms = std::max(ms, decision.itl_ms.value_or(0));
      itl.all_miss &= ms > settings.itl_ms;
      const double usage = times * kv_usage(limits, step);
      itl.all_have_room &=
          usage < 1 && model.itl_ms(usage * limits.kv_tokens) < settings.itl_ms * margin;
    }
  }
  if (ttft.all_miss || itl.all_miss) return 1;
  return ttft.all_have_room && itl.all_have_room ? -1 : 0;
}

}  // namespace servecast::scaling
