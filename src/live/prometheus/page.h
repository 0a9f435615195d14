#pragma once

#include <functional>

#include "live/http/server.h"

namespace prometheus {
class Registry;
}

namespace servecast::live {

/// Serves `registry` at `GET /metrics`, without the API key. `refresh` sets its gauges first.
void serve_metrics(http::Server& server, const prometheus::Registry& registry,
                   std::function<void()> refresh);

}  // namespace servecast::live
