#pragma once

#include <span>

#include "cluster/deployment.h"
#include "config/scenario.h"
#include "study/pool.h"
#include "timing/pass_timer.h"

namespace servecast::study {

/// Fills in an omitted KV transfer speed, or warns that there is none.
void choose_link_speed(config::Engine& engine, std::span<const Pool> pools,
                       model::Remarks& remarks);

/// The cluster of a scenario whose `pools` have been sized, with its timers.
cluster::Deployment make_deployment(const config::Engine& engine, std::span<const Pool> pools);

/// Part of the fitted timing; with any other there is no delay.
timing::FrontEnd front_end(const config::Engine& engine);

}  // namespace servecast::study
