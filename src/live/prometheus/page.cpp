#include "live/prometheus/page.h"

#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <utility>

namespace servecast::live {

void serve_metrics(http::Server& server, const prometheus::Registry& registry,
                   std::function<void()> refresh) {
  server.get(
      "/metrics",
      [&registry, refresh = std::move(refresh)](const std::shared_ptr<http::Exchange>& exchange) {
        refresh();
        exchange->respond(200, "text/plain; version=0.0.4; charset=utf-8",
                          prometheus::TextSerializer().Serialize(registry.Collect()));
      },
      http::Server::Access::kOpen);
}

}  // namespace servecast::live
