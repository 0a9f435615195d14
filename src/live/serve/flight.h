#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>

#include "live/serve/order.h"
#include "workload/request.h"

namespace servecast::live::serve {

/// One choice of a request on its way through the cluster.
struct Flight {
  // What is sent.
  TokenIds tokens{};  ///< the prompt and the output, until the cluster has them
  Tokens prompt_tokens = 0;
  Tokens output_tokens = 0;
  Tokens max_tokens = 0;
  bool stops = false;  ///< as `Order::stops`
  Sender sender{};
  /// Called when it has more tokens or has ended, and not once it is canceled.
  std::function<void()> on_news{};

  // What has become of it.
  Time sent_at{};
  std::optional<Tokens> cached_tokens{};  ///< once it is admitted
  Tokens received = 0;
  std::optional<workload::Outcome> outcome{};

  // The driver's own.
  std::optional<workload::RequestId> id{};
  workload::EdgeId edge = 0;
  bool has_news = false;
};

/// Those that the cluster has anything of.
using Flights = std::unordered_map<workload::RequestId, std::shared_ptr<Flight>>;

}  // namespace servecast::live::serve
