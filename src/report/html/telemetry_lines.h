#pragma once

#include <string_view>

#include "report/html/series.h"

/// Each adds one line of a telemetry stream to the series of its phase, and throws `io::BadRow` if
/// it is no such line.
namespace servecast::report::html {

/// Of each pool, the page compares this many workers.
inline constexpr int kMostWorkers = 64;

void add_sample(std::string_view line, Series& warmup, Series& measured);
void add_lifecycle_event(std::string_view line, Series& warmup, Series& measured);

}  // namespace servecast::report::html
