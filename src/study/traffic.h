#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/progress.h"
#include "config/scenario.h"
#include "model/load.h"
#include "report/setup.h"
#include "workload/read_trace.h"
#include "workload/traffic.h"

namespace servecast::study {

/// Reads the trace, if the source is one; any number of runs may share it. `rows` stands in for its
/// files.
std::optional<workload::LoadedTrace> load_trace(const config::Traffic& traffic,
                                                std::optional<std::string> rows,
                                                const Progress& progress, model::Remarks& remarks);

/// Throws a usage error if a key of the source has no effect on this trace.
void check_trace_keys(const config::Scenario& scenario, const workload::LoadedTrace& loaded);

/// Stores what the trace's content chose: its format, its block size, and a closed loop if it has
/// no times. Throws a usage error if a key does not suit it.
void settle_trace(config::Scenario& scenario, const workload::LoadedTrace& loaded);

/// Warns if rows prefer a DP rank that no worker of `engine` has.
void warn_of_absent_ranks(const config::Engine& engine, const workload::LoadedTrace& loaded,
                          model::Remarks& remarks);

/// The rate of a synthetic load; a request is a session of one turn.
double sessions_per_second(const config::Traffic& traffic);

/// The most tokens, prompt and output, that any one request may have.
std::int64_t longest_request(const config::Traffic& traffic,
                             const std::optional<workload::LoadedTrace>& loaded);

/// `engine_block_size` is that of the pool that prefills.
workload::Traffic make_traffic(const config::Traffic& traffic,
                               const std::optional<workload::LoadedTrace>& loaded,
                               Tokens engine_block_size);

/// One line such as `100 requests, 1,024 tokens in, 128 out, 10 at a time`.
std::string describe_traffic(const config::Traffic& traffic,
                             const std::optional<workload::LoadedTrace>& loaded);

/// In the order in which `Request::policy_class` counts them.
std::vector<report::RequestClass> describe_classes(
    const config::Traffic& traffic, const std::optional<workload::LoadedTrace>& loaded);

/// What to add to the traffic's line for `images`, which come to `tokens`.
std::string describe_images(const config::Images& images, Tokens tokens);

}  // namespace servecast::study
