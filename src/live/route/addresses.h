#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "live/route/options.h"

/// Where workers are, as users write that. Each function throws a usage error.
namespace servecast::live::route {

/// A last `/v1`, as in a client's base URL, is dropped.
http::Url parse_worker_url(std::string_view text);

/// Adds a worker, unless it is there already, and gives its entry.
WorkerAddress& add_worker(std::vector<WorkerAddress>& workers, http::Url url);

/// A line has a URL and then the source of each rank's KV events. `#` starts a comment.
std::vector<WorkerAddress> read_workers_file(const std::string& path);

}  // namespace servecast::live::route
