#pragma once

#include <span>

#include "config/scenario.h"
#include "model/load.h"
#include "study/pool.h"

namespace servecast::study {

/// Settles which estimator times each pool of default timing, reads the operator tables of those
/// that need them, and stores the choice in `engine`.
void choose_estimators(config::Engine& engine, std::span<Pool> pools, model::Remarks& remarks);

/// Whether any pool is timed at the speed of light, which no measurement bears out.
bool is_ideal(std::span<const Pool> pools);

/// What tables call a GPU: its name in the catalogue, or its file's without the extension.
std::string system_of(const model::Gpu& gpu);
std::string_view table_name_of(Backend backend);

}  // namespace servecast::study
