#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "live/http/message.h"
#include "workload/tags.h"

namespace servecast::live {

/// What a request's headers say besides its tags. The views are into them.
struct HeaderHints {
  std::string_view session{};
  std::string_view parent_session{};
  std::string_view tenant{};              ///< salts its prompt
  std::optional<std::uint64_t> worker{};  ///< the number of the one that it asks for
};

/// Reads the headers of Dynamo, NeMo Agent Toolkit and agent harnesses. Their hints, class and rank
/// go to `tags`, over what the body gave.
HeaderHints read_header_hints(const http::Headers& headers, workload::Tags& tags);

}  // namespace servecast::live
