#pragma once

#include <functional>

#include "workload/prefix_tree.h"
#include "workload/traffic.h"

namespace servecast::study {

/// A request as its source gives it, before any server has a say.
struct RecordedRequest {
  /// Where the trace gives only a wait, the requests before it are taken to last no time.
  double at_ms = 0;
  workload::Path tokens;  ///< the prompt and then the output
  Tokens prompt_tokens = 0;
  Tokens output_tokens = 0;
};

/// Calls `visit` for each request in order of time; without timestamps, session by session. Of
/// agents it takes every play once, whatever their load. The paths stay in `tree` for good.
void each_request(const workload::Source& source, workload::PrefixTree& tree,
                  const std::function<void(const RecordedRequest&)>& visit);

}  // namespace servecast::study
