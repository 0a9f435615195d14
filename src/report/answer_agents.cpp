#include "report/answer_agents.h"

#include <fmt/format.h>

#include "report/figures.h"
#include "workload/agents/agent_log.h"

namespace servecast::report {

void add_play_verdict(Page& page, const PlaySummary& plays) {
  std::string text =
      fmt::format("{} of {} completed", grouped(plays.completed), counted(plays.total, "play"));
  if (plays.completed > 0)
    text += fmt::format(", in a median of {}", time_span(plays.latency_ms.median()));
  if (plays.failed > 0) text += fmt::format("; {} failed", grouped(plays.failed));
  if (plays.cut_off() > 0)
    text += fmt::format("; the end of the run cut off {}", grouped(plays.cut_off()));
  page.headline(text + ".", plays.failed > 0 ? Page::Style::kAlert : Page::Style::kStrong);
}

void add_agent_phases(Page& page, const RunRecord& record) {
  if (record.warmup) {
    page.entry("Warm-up", fmt::format("{} in {}, left out of every figure",
                                      counted(record.first_id(), "request"),
                                      time_span(to_ms(record.start()))));
  }
  if (!record.agents || !record.agents->profile || record.agents->profile->idle_shifts.empty())
    return;
  const std::vector<workload::ProfileLog::IdleShift>& shifts = record.agents->profile->idle_shifts;
  double skipped_ms = 0;
  for (const workload::ProfileLog::IdleShift& shift : shifts) skipped_ms += to_ms(shift.by);
  page.entry("Idle caps", fmt::format("cut {} short, by {} in all",
                                      counted(std::ssize(shifts), "wait"), time_span(skipped_ms)));
}

}  // namespace servecast::report
