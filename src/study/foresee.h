#pragma once

#include "study/simulate.h"

namespace servecast::study {

/// Whether `plan` evicts by `belady`, and so needs `simulate_with_future`.
bool lacks_future(const Plan& plan);

/// Runs `plan` under `lru` to learn the future, and then as it is. Observers see only that run.
report::Prediction simulate_with_future(Plan plan, SimulateOptions options);

}  // namespace servecast::study
