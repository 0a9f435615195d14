#pragma once

#include <string_view>

#include "io/cell.h"
#include "workload/tags.h"

/// Agent hints, in the forms that NeMo Agent Toolkit and Dynamo give them. A malformed one is only
/// counted, as a router would not turn its request away.
namespace servecast::workload {

/// One hint by its name. Any other name is passed over.
void read_hint(std::string_view name, const io::Cell& cell, Tags& tags);
/// An object of hints.
void read_agent_hints(std::string_view name, const io::Cell& cell, Tags& tags);
/// An object with any of `agent_hints`, `annotations` and `cache_control`.
void read_nvext(std::string_view name, const io::Cell& cell, Tags& tags);

}  // namespace servecast::workload
