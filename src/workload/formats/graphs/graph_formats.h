#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "workload/agents/graph.h"
#include "workload/formats/format.h"

/// What the readers of the formats that give an `AgentGraph` share.
namespace servecast::workload {

/// The block size that files state. It is one throughout, and the user's, if they gave one.
class EmbeddedBlockSize {
 public:
  explicit EmbeddedBlockSize(const Reading& reading) : reading_(reading) {}

  /// Throws a run error if `size` is another.
  void require(Tokens size, RowPlace place);
  /// 0 until a row has stated it.
  Tokens get() const { return size_; }

 private:
  const Reading& reading_;
  Tokens size_ = 0;
  RowPlace first_;
};

/// Warns if some of `requests` have no block ids in `column`.
void note_missing_ids(std::int64_t missing, std::int64_t requests, std::string_view column,
                      Reading& reading);

/// Fills in the notes, but for their time unit. Null if there is no request.
std::shared_ptr<const AgentGraph> hand_over(AgentGraph graph, Reading& reading);

}  // namespace servecast::workload
