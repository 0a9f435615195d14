#pragma once

#include "workload/agents/graph.h"

namespace servecast::workload {

/// Fills in what follows from a graph's nodes and their dependencies: dependents, ranks, lineage
/// and the digest.
void index_graph(AgentGraph& graph);

}  // namespace servecast::workload
