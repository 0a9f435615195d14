#pragma once

#include <cstdint>

#include "cluster/deployment.h"

namespace servecast::testing {

/// Puts a router, with every feature drawn independently, in front of the pools of `deployment`.
void add_random_router(std::uint64_t seed, cluster::Deployment& deployment);

}  // namespace servecast::testing
