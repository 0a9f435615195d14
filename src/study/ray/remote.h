#pragma once

#include <string>

#include "study/runs/runner.h"

namespace servecast::study {

/// Runs jobs on the Ray cluster at `address`, through the program `servecast-ray`.
Remote ray_remote(const std::string& address);

}  // namespace servecast::study
