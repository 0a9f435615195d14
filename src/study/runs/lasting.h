#pragma once

#include <string>

#include "study/plan.h"
#include "study/runs/runner.h"

/// Traffic that ends while batches and queues still fill flatters a deployment. A longer run of the
/// same load tells whether it lasts.
namespace servecast::study {

/// That longer run of `job`, which gave `outcome`. Its status is `kNotRun` if none is needed: the
/// loop is closed, or the traffic was long for its latency.
Outcome run_lasting(Job job, const Outcome& outcome, Runner& runner);

/// Makes the traffic `times` as long. Throws a run error if it has a course of its own.
void lengthen(Plan& plan, int times);

/// `if the load lasts for 4,000 requests, ` and `miss`.
std::string describe_lasting(const Outcome& lasting, const std::string& miss);

/// A warning if `outcome` is of very short traffic and its longer run failed; else empty.
std::string doubt_of(const Outcome& outcome, const Outcome& lasting);

}  // namespace servecast::study
