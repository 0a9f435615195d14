#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/scenario.h"
#include "live/events/publisher.h"
#include "live/http/server.h"
#include "study/plan.h"

namespace servecast::live::serve {

struct StandInOptions {
  double speedup = 1;
  std::optional<std::string> model_name{};
  std::vector<std::string> other_names{};
  std::optional<events::Publisher::Options> kv_events{};
};

/// A simulated deployment behind the API of a vLLM or SGLang server.
class StandIn {
 public:
  /// Adds its routes to `server`. `plan`, which was made of `scenario`, outlives it.
  StandIn(Loop& loop, http::Server& server, const config::Scenario& scenario,
          const study::Plan& plan, const StandInOptions& options);
  ~StandIn();

  /// By rank.
  std::vector<events::Source> kv_sources() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace servecast::live::serve
