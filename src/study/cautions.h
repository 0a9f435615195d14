#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/scenario.h"
#include "model/load.h"
#include "study/pool.h"

namespace servecast::study {

/// Remarks on settings that run, but not as the user may expect or as a real server would.
void add_cautions(const config::Engine& engine, std::span<const Pool> pools,
                  model::Remarks& remarks);

/// The first of each. Two roles on one GPU, or two runs, would say the same thing twice.
std::vector<std::string> without_repeats(std::vector<std::string> sentences);

}  // namespace servecast::study
