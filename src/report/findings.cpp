#include "report/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/spelling.h"
#include "report/figures.h"
#include "report/fleet.h"
#include "workload/agents/agent_log.h"

namespace servecast::report {
namespace {

using workload::Reason;

/// The role in which a limit is lowest, and so bites first.
template <typename Limit>
const Role& tightest(const Setup& setup, Limit Role::* limit) {
  return *std::ranges::min_element(setup.roles, {}, limit);
}

std::string context_key(const Setup& setup) {
  const Role& role = tightest(setup, &Role::context_length);
  return role.has_own_context_length ? fmt::format("engine.workers.{}.context_length", role.name())
                                     : "engine.context_length";
}

/// What a request holds besides its tokens, in their terms.
std::string and_state(const Role& role) {
  if (!role.state_cache) return "";
  return fmt::format(", and up to {} more for its window or state",
                     grouped(role.state_cache->state_blocks * role.state_cache->block_size));
}

/// A rejection ends its play, whose later requests are usually longer, so the remedy covers those.
Rejections with_whole_plays(Rejections group, const workload::AgentLog& log) {
  const workload::AgentGraph& graph = log.graph();
  for (const workload::PlayRun& run : log.runs) {
    const workload::AgentGraph::Range nodes = graph.plays[run.play].nodes;
    for (const auto& node : std::span(graph.nodes).subspan(nodes.first, nodes.count)) {
      group.longest_prompt = std::max(group.longest_prompt, node.input_tokens);
      group.longest_sequence =
          std::max(group.longest_sequence, node.input_tokens + node.output_tokens);
    }
  }
  return group;
}

std::string cause_and_remedy(const Prediction& prediction, Rejections group) {
  const Setup& setup = prediction.setup;
  const auto& agents = prediction.record.agents;
  if (agents) group = with_whole_plays(group, *agents);
  switch (group.reason) {
    case Reason::kOverContext:
      return fmt::format(
          "the prompt does not fit the context length of {} tokens. {} need a context length "
          "of {}: --set {}={}, if the model allows it.",
          grouped(tightest(setup, &Role::context_length).context_length),
          agents ? "The plays" : "They", grouped(group.longest_sequence), context_key(setup),
          group.longest_sequence);
    case Reason::kOverKvCapacity:
      return fmt::format(
          "they do not fit a KV cache of {} tokens; the longest needs {}{}. Give each worker more "
          "GPUs (--tp) or more cache (kv_cache.capacity).",
          grouped(tightest(setup, &Role::kv_capacity_tokens).kv_capacity_tokens),
          grouped(group.longest_sequence), and_state(tightest(setup, &Role::kv_capacity_tokens)));
    case Reason::kOverTokenBudget:
      return fmt::format(
          "chunked prefill is off and the prompt exceeds the {} tokens of a pass. Use --set "
          "engine.enable_chunked_prefill=true or "
          "--set engine.workers.{}.scheduler.max_batched_tokens={}.",
          grouped(setup.roles.front().max_batched_tokens), setup.roles.front().name(),
          group.longest_prompt);
    case Reason::kWorkerLost:
      return "their worker was lost, and router.max_retries or router.resume_streams ruled out a "
             "retry.";
    case Reason::kQueueFull:
      return "the router shed them, as its queue was full. Add replicas or raise its limits.";
    case Reason::kOverdue:
      return "the router shed them, as their deadlines passed in its queue. Add replicas.";
    case Reason::kOverloaded:
      return "the router shed them, as every worker was over a router.active_ threshold. Add "
             "replicas or raise it.";
    case Reason::kTooManySessions:
      return "the router shed them, as it could bind no more sessions. Raise "
             "router.session_affinity.max_sessions or lower ttl_seconds.";
    case Reason::kNone:
      break;
  }
  broken_invariant("a rejection has a reason", std::source_location::current());
}

std::string rejection(const Prediction& prediction, const Rejections& group) {
  const char* rejected = group.requests == 1 ? "was rejected" : "were rejected";
  return fmt::format("{} of {} {}: {}", grouped(group.requests),
                     counted(prediction.summary.requests, "request"),
                     group.reason == Reason::kWorkerLost ? "failed" : rejected,
                     cause_and_remedy(prediction, group));
}

std::string_view planner_remedy(const Setup& setup, const RunRecord& record) {
  const auto is_at_budget = [&](const Role& role) {
    return summarize_scaling(role, record).ticks_at_budget > 0;
  };
  if (std::ranges::any_of(setup.roles, is_at_budget))
    return "Let the planner add more workers (planner.max_num_gpus)";
  if (summarize_scaling(setup.roles.front(), record).ticks_held > 0)
    return "The planner takes no step by load while a worker is down: start with more replicas";
  if (!setup.planner_predictor.empty())
    return "Let the planner forecast sooner (planner.throughput_adjustment_interval_seconds), "
           "start with more replicas";
  return "Let the planner step sooner (planner.load_adjustment_interval_seconds), start with more "
         "replicas";
}

/// A queue backs up from its cause, so the first suspect is the one that pins KV for the others.
std::string_view overload_remedy(const Setup& setup, const RunRecord& record,
                                 const Overload& load) {
  const auto holds_most = [&](std::int64_t requests) { return 2 * requests > load.backlog; };
  if (holds_most(load.encoding))
    return "The encoders are the limit: raise engine.workers.encoder.replicas";
  if (holds_most(load.tokenizing))
    return "Tokenization is the limit: raise engine.tokenization.workers";
  if (holds_most(load.in_frontend))
    return "The front end is the limit: give its stages more workers";
  if (holds_most(load.detokenizing))
    return "Detokenization is the limit: raise engine.detokenization.workers";
  if (!setup.planner_target.empty()) return planner_remedy(setup, record);
  if (setup.roles.size() == 1) return "Add replicas";
  const auto ranks = [](const Role& role) { return role.workers * role.ranks_per_worker; };
  const std::int64_t prefill = ranks(setup.roles.front());
  const std::int64_t decode = ranks(setup.roles.back());
  if (load.transferring > 4 * std::min(prefill, decode))
    return "The KV links are the limit: raise engine.kv_transfer.bandwidth_gb_per_second";
  if (load.awaiting_decode > 4 * decode && load.awaiting_prefill <= 4 * prefill)
    return "Decode is the limit: add decode replicas";
  return "Prefill is the limit: add prefill replicas";
}

std::string overload(const Prediction& prediction, const Overload& load) {
  const FaultSummary faults = summarize_faults(prediction.record);
  return fmt::format(
      "The deployment is overloaded: it sustains about {} requests/s of the {} offered. The queue "
      "grew to {}, and latencies grow with the length of the run. {}{} or lower the load.",
      rounded(load.sustained_rps), rounded(load.offered_rps), counted(load.backlog, "request"),
      faults.down_seconds + faults.slowed_seconds > 0 ? "That is with its faults. " : "",
      overload_remedy(prediction.setup, prediction.record, load));
}

std::string unfinished(const Prediction& prediction) {
  return fmt::format("The time cap of {} left {} unfinished, and out of the latencies.",
                     time_span(to_ms(prediction.record.end)),
                     counted(prediction.summary.unfinished, "request"));
}

std::string canceled(const Summary& summary) {
  return fmt::format(
      "{} still in flight when the profile's grace ran out {} canceled, and left out of the "
      "latencies. To include more, raise agentic_profile.response_grace_seconds.",
      counted(summary.canceled, "request"), summary.canceled == 1 ? "was" : "were");
}

std::string failed_plays(const workload::AgentLog& log, const PlaySummary& plays) {
  const workload::PlayRun& first = log.runs[plays.first_failed];
  const std::string& request = log.graph().request_ids[first.failure ? first.failure->node : 0];
  return fmt::format(
      "{} of {} failed at a rejected request, so {} that would have followed {} never sent. The "
      "first to fail is {}, at {}.",
      grouped(plays.failed), counted(plays.total, "play"), counted(log.skipped_requests, "request"),
      log.skipped_requests == 1 ? "was" : "were", printable(log.graph().plays[first.play].id),
      printable(request));
}

/// Empty unless there was a warm-up and it did not reach its barrier.
std::string unfinished_warmup(const Prediction& prediction) {
  const RunRecord& record = prediction.record;
  if (!record.warmup || record.agents->start != kNever) return "";
  const std::vector<Rejections> rejections = count_rejections(record.warmup->requests);
  ensure(!rejections.empty(), "only a rejection stops a warm-up");
  return fmt::format("The agentic preparation aborted, as warm-up requests were rejected: {}",
                     cause_and_remedy(prediction, rejections.front()));
}

std::string cut_short(const Prediction& prediction) {
  return fmt::format("The context length of {} tokens cut short the output of {}.",
                     grouped(prediction.setup.roles.back().context_length),
                     counted(prediction.summary.cut_short, "request"));
}

std::string preemptions(const Summary& summary) {
  return fmt::format(
      "The KV cache ran full, causing {} of {}. Give each worker more GPUs (--tp) or "
      "fewer sequences (scheduler.max_sequences).",
      counted(summary.preemptions, "pre-emption"), counted(summary.preempted_requests, "request"));
}

}  // namespace

std::vector<Finding> findings(const Prediction& prediction) {
  const Summary& summary = prediction.summary;
  const std::string& extrapolation = prediction.setup.trust.extrapolation;
  std::vector<Finding> found;
  found.reserve(summary.rejections.size());
  for (const Rejections& group : summary.rejections)
    found.push_back({group.reason == Reason::kWorkerLost ? "Failed" : "Rejected",
                     rejection(prediction, group)});
  if (std::string text = unfinished_warmup(prediction); !text.empty())
    found.push_back({"Warm-up", std::move(text)});
  if (summary.plays && summary.plays->failed > 0)
    found.push_back({"Failed plays", failed_plays(*prediction.record.agents, *summary.plays)});
  if (summary.overload) found.push_back({"Overloaded", overload(prediction, *summary.overload)});
  if (summary.unfinished > 0) found.push_back({"Unfinished", unfinished(prediction)});
  if (summary.canceled > 0) found.push_back({"Canceled", canceled(summary)});
  if (summary.cut_short > 0) found.push_back({"Cut short", cut_short(prediction)});
  if (summary.preemptions > 0) found.push_back({"Pre-empted", preemptions(summary)});
  if (!extrapolation.empty()) found.push_back({"Extrapolated", extrapolation});
  return found;
}

std::vector<std::string> warnings(const Prediction& prediction) {
  std::vector<std::string> texts;
  for (Finding& finding : findings(prediction)) texts.push_back(std::move(finding.text));
  texts.insert(texts.end(), prediction.setup.warnings.begin(), prediction.setup.warnings.end());
  return texts;
}

std::string why_invalid(const Prediction& prediction) {
  std::string text = "No request completed, so there are no latencies.";
  for (const Rejections& group : prediction.summary.rejections)
    text.append(" ").append(rejection(prediction, group));
  if (prediction.summary.unfinished > 0) text.append(" ").append(unfinished(prediction));
  if (prediction.summary.canceled > 0) text.append(" ").append(canceled(prediction.summary));
  if (const std::string warmup = unfinished_warmup(prediction); !warmup.empty()) {
    text.append(" ").append(warmup);
  } else if (prediction.summary.requests == 0) {
    text.append(" None was due before the run was cut off.");
  }
  return text;
}

}  // namespace servecast::report
