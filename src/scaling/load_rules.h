#pragma once

#include "scaling/pool_model.h"

/// Each returns by how many workers a pool should grow: 1, 0 or -1. It has an active worker.
namespace servecast::scaling {

/// The share of a rank's KV cache that its requests have or wait for.
double kv_usage(const PoolLimits& limits, const Step& step);

/// For every target but `sla`.
int step_by_thresholds(config::PlannerTarget target, const PoolLimits& limits,
                       const Reading& reading);

/// `model` is ready, and `prompt` is the mean length. It notes the estimates in `decision`.
int step_by_sla(const Settings& settings, const PoolLimits& limits, const PoolModel& model,
                double prompt, const Reading& reading, Decision& decision);

}  // namespace servecast::scaling
