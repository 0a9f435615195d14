#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "base/error.h"
#include "workload/read_trace.h"
#include "workload/traffic.h"

namespace servecast::workload {

using Texts = std::vector<std::string>;

inline auto fails_with(const std::string& text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

inline LoadedTrace load(const std::string& text, const TraceOptions& options = {}) {
  return read_trace(std::vector<io::Input>{{"t", text}}, options);
}

inline std::vector<std::uint64_t> ids_of(const Trace& trace) {
  std::vector<std::uint64_t> ids;
  std::vector<std::uint64_t> storage;
  for (const Trace::Turn& turn : trace.turns)
    for (const std::uint64_t id : trace.all_ids(turn, storage)) ids.push_back(id);
  return ids;
}

/// Each request as `MS IN/OUT`, after its session if it has one, from a server that takes 10 ms.
inline Texts replay(const LoadedTrace& loaded, const Load& pace = TraceTimestamps{}) {
  PrefixTree tree;
  const auto workload = make_workload({loaded.trace, pace}, tree);
  Texts log;
  while (workload->next_arrival() != kNever) {
    const Request request = workload->take_arrival();
    const std::string session =
        request.has_session ? workload->identity(request.session, request.turn).session + "@" : "";
    log.push_back(session + testing::PrintToString(to_ms(request.arrival)) + " " +
                  std::to_string(request.prompt_tokens) + "/" +
                  std::to_string(request.output_tokens));
    workload->on_outcome({request.id, request.session, request.arrival + from_ms(10),
                          Status::kCompleted, Reason::kNone, request.output_tokens});
  }
  return log;
}

}  // namespace servecast::workload
