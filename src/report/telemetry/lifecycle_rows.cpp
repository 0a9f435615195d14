#include <array>
#include <string_view>

#include "report/rows/names.h"
#include "report/telemetry/streams.h"
#include "workload/agents/agent_log.h"
#include "workload/workload.h"

namespace servecast::report {
namespace {

using workload::AgentLog;
using workload::LifecycleEvent;

void write_event(JsonStream& json, const AgentLog& log, const LifecycleEvent& event,
                 std::int64_t ordinal) {
  constexpr std::array<std::string_view, 5> kKinds = {"dispatch", "causal_terminal", "quiescent",
                                                      "skipped", "play_quiescent"};
  const bool of_request = event.turn != workload::AgentGraph::kNone;
  workload::AgentIdentity names;
  if (of_request) {
    names = log.agent_identity(event.run, event.turn);
  } else {
    names.play_id = log.play_id(event.run);
  }
  json.open('{');
  json.key("agentic");
  if (event.request) {
    write_agent_identity(json, names);
  } else {
    json.null();
  }
  json.key("at_ms").ms(event.at);
  json.key("event").text(kKinds.at(static_cast<std::size_t>(event.kind)));
  json.key("ordinal").integer(ordinal);
  json.key("phase").text(
      name_of(of_request ? log.phase_of(event.turn) : workload::Phase::kProfile));
  json.key("play_id").text(names.play_id);
  if (of_request) json.key("request_id").text(names.request_id);
  json.key("request_uuid");
  if (event.request) {
    json.text(uuid_of(*event.request));
  } else {
    json.null();
  }
  json.key("schema").text("aisimulate.agentic.lifecycle.v1");
  if (event.kind == LifecycleEvent::Kind::kCausalTerminal)
    json.key("status").text(name_of(event.status));
  json.close('}');
  json.raw("\n");
}

}  // namespace

// Events are noted as they happen, so they need no sorting.
void LifecycleWriter::on_run(cluster::Cluster& /*cluster*/, workload::Workload& clients) {
  agents_ = clients.agent_log().get();
  if (!agents_) return;
  agents_->listener = [this](const AgentLog& log, const LifecycleEvent& event) {
    write_event(json_, log, event, lines_++);
  };
}

void LifecycleWriter::on_finish(Time /*end*/, bool /*capped*/) {
  if (agents_) agents_->listener = {};  // the log outlives this
  json_.flush();
}

}  // namespace servecast::report
