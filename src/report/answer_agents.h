#pragma once

#include "report/page.h"
#include "report/play_summary.h"

/// What the answer says of agents.
namespace servecast::report {

void add_play_verdict(Page& page, const PlaySummary& plays);
/// The warm-up and the timed profile, if the run had them.
void add_agent_phases(Page& page, const RunRecord& record);

}  // namespace servecast::report
