#pragma once

#include <optional>
#include <span>

#include "config/scenario.h"
#include "kv/tiers/settings.h"
#include "study/pool.h"

namespace servecast::study {

/// The tiers below the GPU caches of a pool that is otherwise sized, if it has any.
std::optional<kv::OffloadSettings> size_tiers(const config::Scenario& scenario,
                                              const config::Worker& worker, const Pool& pool);

/// Pools that share a tier must agree on it, and on what a block is.
void check_shared_tiers(const config::Scenario& scenario, std::span<const Pool> pools);

}  // namespace servecast::study
