#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "report/html/requests.h"
#include "report/json_stream.h"

namespace servecast::report::html {

/// The places of at most `most` of `requests`, in order. If they are more, it keeps the slowest,
/// some that did not complete, and conversations drawn evenly from the whole run.
std::vector<std::size_t> thin(std::span<const Request> requests, std::size_t most);

/// A list with a list for each of those, in the order of `FIELDS` in `page/requests.js`. Times
/// count from `start_ms`.
void write_timeline(const Requests& all, std::span<const Request> phase, double start_ms,
                    std::size_t most, JsonStream& json);

}  // namespace servecast::report::html
