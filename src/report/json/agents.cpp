#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "report/json/sections.h"
#include "report/rows/names.h"
#include "workload/agents/entries.h"

namespace servecast::report {
namespace {

using workload::AgentGraph;
using workload::AgentLog;
using workload::PlayRun;
using workload::WarmupLog;

Json ms_json(Time time) { return time == kNever ? Json() : Json(to_ms(time)); }

/// As rows have it.
Json identity_json(const AgentLog& log, std::uint32_t run, std::uint32_t turn) {
  std::string text;
  const Sink sink = [&](std::string_view piece) { text += piece; };
  JsonStream stream(sink);
  write_agent_identity(stream, log.agent_identity(run, turn));
  stream.flush();
  return Json::parse(text);
}

Json graph_json(const AgentGraph& graph) {
  Json json;
  json["source"]["format"] = graph.origin.source_format;
  json["source"]["digest"] = graph.origin.source_digest;
  json["source_models"] = graph.models;
  json["graph_digest"] = graph.digest;
  json["block_size"] = graph.origin.block_size;
  json["node_count"] = graph.nodes.size();
  json["play_count"] = graph.plays.size();
  return json;
}

Json outcome_json(const AgentLog& log, std::uint32_t index) {
  const PlayRun& run = log.runs[index];
  Json json;
  json["play_id"] = log.play_id(index);
  json["status"] = run.failure ? "failed" : "completed";
  if (run.settled == kNever || run.cut_off) json["status"] = "incomplete";
  const Time terminal = run.failure ? run.failure->at : run.last_outcome;
  if (terminal != kNever) json["causal_terminal_ms"] = to_ms(terminal - log.start);
  if (run.settled != kNever) json["settled_at_ms"] = to_ms(run.settled - log.start);
  if (!run.failure) return json;
  json["failure_request_id"] = log.graph().request_ids[run.failure->node];
  json["failure_status"] = name_of(run.failure->status);
  return json;
}

Json entries_json(const AgentLog& log, std::uint32_t run, const workload::Cut& cut) {
  const AgentGraph& graph = log.graph();
  const std::uint32_t first = graph.plays[cut.play].nodes.first;
  const std::vector<workload::Entry> entries = workload::enter_at(graph, cut);
  Json list = Json::array();
  for (std::uint32_t index = first; index < first + entries.size(); ++index) {
    const AgentGraph::Node& node = graph.nodes[index];
    Json& json = list.emplace_back();
    json["source_request_id"] = graph.request_ids[index];
    json["identity"] = identity_json(log, run, index);
    json["recorded_start_ms"] = node.recorded_start_ms;
    json["recorded_end_ms"] = node.recorded_start_ms + node.recorded_api_ms;
    json["historical"] = entries[index - first].is_history;
    json["remaining_delay_ms"] = entries[index - first].floor_ms;
    Json& pending = json["pending_dependencies"] = Json::array();
    for (const AgentGraph::Edge& edge : graph.dependencies(node))
      if (!entries[edge.node - first].is_history) pending.push_back(log.request_id(run, edge.node));
  }
  return list;
}

Json snapshot_json(const AgentLog& log, const workload::Snapshot& snapshot, std::uint32_t run) {
  const AgentGraph& graph = log.graph();
  const workload::Cut cut = log.cut_of(run);
  const workload::RecordedStarts starts = workload::recorded_starts(graph, cut.play);
  Json json;
  json["schema"] = "aisimulate.agentic.snapshot.v1";
  json["seed"] = snapshot.seed;
  json["lane_id"] = log.runs[run].lane;
  json["play_ordinal"] = log.runs[run].ordinal;
  json["source_play_id"] = graph.plays[cut.play].id;
  json["play_id"] = log.play_id(run);
  json["cache_id"] = log.play_id(run) + ":cache";
  json["t_star_ms"] = cut.at_ms;
  json["recorded_start_ms"] = starts.first_ms;
  json["recorded_last_start_ms"] = starts.last_ms;
  json["primers"] = Json::array();
  // Later copies run whole, and listing their requests would grow with the profile.
  if (run >= snapshot.cuts.size()) return json;
  json["graph"] = graph_json(graph);
  json["requests"] = entries_json(log, run, cut);
  for (const std::uint32_t node : workload::primers(graph, cut)) {
    Json& primer = json["primers"].emplace_back();
    primer["source_request_id"] = graph.request_ids[node];
    primer["request_id"] = log.request_id(run, node);
    primer["conversation_id"] = log.conversation_id(run, graph.nodes[node].conversation);
    primer["input_length"] = graph.nodes[node].input_tokens;
  }
  return json;
}

Json step_json(const AgentLog& log, const WarmupLog::Step& step, const RequestRecord& request,
               Tokens block_size) {
  const Tokens input_tokens = log.graph().nodes[step.node].input_tokens;
  Json json;
  json["uuid"] = step.id ? Json(uuid_of(*step.id)) : Json();
  json["phase"] = name_of(step.phase);
  json["lane_id"] = step.lane;
  json["source_request_id"] = log.graph().request_ids[step.node];
  json["input_length"] = input_tokens;
  json["max_output_tokens"] = 1;
  json["expected_full_block_tokens"] = input_tokens / block_size * block_size;
  json["dispatched_at_ms"] = ms_json(request.arrival);
  json["first_admit_ms"] = ms_json(request.first_admission);
  json["first_admission_reused_input_tokens"] =
      request.first_admission == kNever ? Json() : Json(request.first_reuse);
  json["terminal_status"] = request.end == kNever ? Json() : Json(name_of(request.status));
  json["causal_terminal_at_ms"] = ms_json(request.end);
  json["quiescent_at_ms"] = ms_json(step.quiescent);
  json["observed_output_tokens"] = request.output_tokens;
  return json;
}

void count_in_lane(Json& lane, const WarmupLog::Step& step, const RequestRecord& request) {
  const auto add = [&](const char* key, bool counts) {
    lane[key] = lane.value(key, 0) + (counts ? 1 : 0);
  };
  const bool is_primer = step.phase == workload::Phase::kPrimer;
  add("primers_expected", is_primer);
  add("primers_completed", is_primer && request.completed());
  add("warmup_expected", !is_primer);
  add("warmup_completed", !is_primer && request.completed());
  add("requests_quiescent", step.quiescent != kNever);
}

Json phases_json(const Prediction& prediction, const AgentLog& log, const WarmupLog& warmup) {
  const std::vector<RequestRecord>& requests = prediction.record.warmup->requests;
  Json json;
  json["schema"] = "aisimulate.agentic.phases.v1";
  json["barrier_condition"] = "all_preparation_succeeded_and_server_quiescent";
  json["phase"] = "profile";
  json["profile_start_ms"] = ms_json(log.start);
  json["finished_at_ms"] = ms_json(warmup.finished);
  json["failure_request_id"] = json["failure_reason"] = nullptr;
  if (warmup.failure) {
    json["phase"] = "aborted";
    json["failure_request_id"] = uuid_of(*warmup.failure);
    json["failure_reason"] =
        fmt::format("a preparation request ended as {}", name_of(requests[*warmup.failure].status));
  }
  for (std::uint32_t index = 0; index < warmup.steps.size(); ++index) {
    const WarmupLog::Step& step = warmup.steps[index];
    const RequestRecord request = step.id ? requests[*step.id] : RequestRecord{.arrival = kNever};
    Json& row = json["requests"].emplace_back(
        step_json(log, step, request, prediction.setup.roles.front().block_size));
    row["identity"] = identity_json(log, step.lane, log.turn_of_step(index));
    Json& lane = json["lanes"][step.lane];
    lane["lane_id"] = step.lane;
    lane["play_id"] = log.play_id(step.lane);
    count_in_lane(lane, step, request);
  }
  return json;
}

Json options_json(const workload::TimedProfile& options) {
  Json json;
  json["duration_seconds"] = options.duration_seconds;
  json["response_grace_seconds"] = options.response_grace_seconds;
  json["cancel_drain_seconds"] = options.cancel_drain_seconds;
  json["tree_idle_cap_seconds"] = options.tree_idle_cap_seconds;
  json["global_idle_cap_seconds"] = options.global_idle_cap_seconds;
  return json;
}

void add_successes(Json& json, const Prediction& prediction) {
  const Summary& summary = prediction.summary;
  const std::vector<RequestRecord>& requests = prediction.record.requests;
  const auto first = std::ranges::find_if(requests, &RequestRecord::completed);
  const bool any = first != requests.end();
  const double first_ms = any ? to_ms(prediction.record.start()) + to_ms(first->arrival) : 0;
  json["successful_responses"] = summary.completed;
  json["first_request_ms"] = any ? Json(first_ms) : Json();
  json["last_successful_response_ms"] = any ? Json(first_ms + summary.duration_ms) : Json();
  json["observation_duration_ms"] = any ? Json(summary.duration_ms) : Json();
  json["successful_request_throughput"] =
      summary.duration_ms > 0 ? Json(summary.per_second(summary.completed)) : Json();
}

Json profile_json(const Prediction& prediction, const AgentLog& log,
                  const workload::ProfileLog& profile) {
  const workload::TimedProfile& options = *log.traffic.profile();
  const auto plays = [&](auto counts) { return std::ranges::count_if(log.runs, counts); };
  Json json;
  json["schema"] = "aisimulate.agentic.profile.v1";
  json["options"] = options_json(options);
  json["profile_start_ms"] = ms_json(log.start);
  json["admission_cutoff_ms"] = ms_json(profile.cutoff);
  json["admission_closed"] = profile.closed;
  json["response_grace_deadline_ms"] = ms_json(profile.grace_deadline);
  json["cancel_drain_deadline_ms"] =
      log.start == kNever
          ? Json()
          : Json(to_ms(profile.grace_deadline) + 1000 * options.cancel_drain_seconds);
  json["cancel_drain_timed_out"] = false;
  json["finished_at_ms"] = ms_json(profile.finished);
  json["plays_started"] = log.runs.size();
  json["retired_plays"] = plays(&PlayRun::retired);
  json["client_completed_plays"] = plays([](auto& run) { return run.retired && !run.cut_off; });
  json["server_quiescent_plays"] = plays([](auto& run) { return run.settled != kNever; });
  json["issued_requests"] = prediction.summary.requests;
  json["canceled_requests"] = prediction.summary.canceled;
  json["never_issued_requests"] = profile.never_issued_requests;
  json["client_in_flight_requests"] = prediction.summary.unfinished;
  json["server_unsettled_requests"] = json["unsettled_server_requests"] =
      profile.unsettled_requests + prediction.summary.unfinished;
  json["corpus_cursor"] = profile.corpus_cursor;
  add_successes(json, prediction);
  json["idle_shifts"] = Json::array();
  for (const workload::ProfileLog::IdleShift& shift : profile.idle_shifts) {
    Json& item = json["idle_shifts"].emplace_back();
    item["at_ms"] = to_ms(shift.at);
    item["play_id"] = shift.run == AgentGraph::kNone ? Json() : Json(log.play_id(shift.run));
    item["shifted_by_ms"] = to_ms(shift.by);
    item["timer_count"] = shift.timers;
  }
  return json;
}

void add_trajectories(Json& json, const PlaySummary& plays, bool is_valid) {
  json["total_trajectories"] = plays.total;
  json["completed_trajectories"] = plays.completed;
  json["incomplete_trajectories"] = plays.total - plays.completed;
  add_distribution(json, "trajectory_e2e_latency_ms", plays.latency_ms, is_valid);
  json["p50_trajectory_e2e_latency_ms"] = json["median_trajectory_e2e_latency_ms"];
}

}  // namespace

void add_agents(Json& json, const Prediction& prediction) {
  if (!prediction.summary.plays) return;
  add_trajectories(json, *prediction.summary.plays, prediction.valid());
  const AgentLog& log = *prediction.record.agents;
  const AgentGraph& graph = log.graph();
  json["agentic_graph"] = graph_json(graph);
  json["agentic_input_format"] = graph.origin.input_format;
  if (!graph.origin.nested_timestamp_basis.empty())
    json["weka_nested_timestamp_basis"] = graph.origin.nested_timestamp_basis;
  json["agentic_qualification"] = "functional_only";
  json["agentic_lanes"] = log.traffic.lanes > 0 ? Json(log.traffic.lanes) : Json();
  json["agentic_lifecycle_event_count"] = log.lifecycle_events;
  json["agentic_lifecycle_digest"] = fmt::format("{:016x}", log.lifecycle_digest);
  Json& projection = json["agentic_model_projection"];
  projection["policy"] = "project_to_configured_target";
  projection["source_models"] = graph.models;
  projection["target_model"] = prediction.setup.model;
  for (std::uint32_t run = 0; run < log.runs.size(); ++run) {
    json["agentic_play_outcomes"].push_back(outcome_json(log, run));
    if (log.traffic.snapshot)
      json["agentic_snapshots"].push_back(snapshot_json(log, *log.traffic.snapshot, run));
  }
  if (log.warmup) json["agentic_phases"] = phases_json(prediction, log, *log.warmup);
  if (log.profile) json["agentic_profile"] = profile_json(prediction, log, *log.profile);
}

}  // namespace servecast::report
