#pragma once

#include "config/scenario.h"

/// The rules that span several keys. Each throws a usage error.
namespace servecast::config {

/// In one pool.
inline constexpr std::int64_t kMaxRanks = 100'000;

/// The roles suit the mode, and each pool's keys agree.
void check_engine(const Scenario& scenario);

void check_tiers(const Scenario& scenario, const Worker& worker);

/// Source, load and stop agree; the stop becomes a count. With `is_whole`, as for a `traffic`
/// section in a file, none of the three is supplied.
void settle_traffic(Scenario& scenario, bool is_whole);

/// AISimulate's files set those of `execution.resources`, so they are no error.
void warn_of_timeouts(Scenario& scenario);

}  // namespace servecast::config
