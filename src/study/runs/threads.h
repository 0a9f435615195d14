#pragma once

#include <cstddef>
#include <functional>

#include "base/progress.h"

namespace servecast::study {

/// The CPUs that this process may use, within its container's quota.
int available_threads();

/// One of many pieces of work. It hands `check` to whatever takes long, which then stops with it.
using Task = std::function<void(std::size_t index, const Progress& check)>;

/// Does `task` for each index below `count`, on up to `threads` threads (0: all available). Only
/// the calling thread calls `progress`. If that or a task throws, the rest stop, and so does this.
void on_threads(std::size_t count, int threads, const Progress& progress, const Task& task);

}  // namespace servecast::study
