#pragma once

#include <string>

#include "study/plan.h"
#include "study/runs/runner.h"

/// Traffic that ends while batches and queues still fill flatters a deployment. A longer run of the
/// same load tells whether it lasts.
namespace servecast::study {

/// False if the loop is closed, or the traffic was long for its latency.
bool needs_lasting(const config::Traffic& traffic, const Outcome& outcome);

/// That longer run of `job`, which gave `outcome`. Its status is `kNotRun` if none is needed, and
/// `kRefused` if the traffic cannot go on.
Outcome run_lasting(Job job, const Outcome& outcome, Runner& runner);

/// Makes the traffic `times` as long. Throws a run error if it has a course of its own.
void lengthen(Plan& plan, int times);

/// `if the load lasts for 4,000 requests, ` and `miss`.
std::string describe_lasting(const Outcome& lasting, const std::string& miss);

/// Whether the simulator gave up on a run, which then shows neither a hit nor a miss.
bool broke_off(const Outcome& outcome);

/// A warning if the longer run broke off, or if very short traffic could have none; else empty.
std::string doubt_of(const Outcome& outcome, const Outcome& lasting);

}  // namespace servecast::study
