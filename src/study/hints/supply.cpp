#include "study/hints/supply.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "base/spelling.h"
#include "study/hints/trie.h"

namespace servecast::study {
namespace {

using workload::Request;
using Rehint = std::function<void(Request&)>;
/// Its `conversation` is that of the request in this run.
using CallOf = std::function<AgentCall(const Request&)>;

CallOf locate(const workload::SyntheticRequests& /*requests*/) {
  return [](const Request& request) { return AgentCall{.conversation = request.session}; };
}

CallOf locate(const workload::SyntheticSessions& chats) {
  return [turns = chats.turns, gap_ms = chats.inter_turn_delay_ms](const Request& request) {
    const auto index = static_cast<std::int32_t>(request.turn + 1);
    return AgentCall{.conversation = request.session,
                     .index = index,
                     .remaining = static_cast<std::int32_t>(turns - index),
                     .gap_ms = index < turns ? gap_ms : -1};
  };
}

CallOf locate(const std::shared_ptr<const workload::Trace>& trace) {
  return [trace, calls = std::make_shared<std::vector<AgentCall>>(calls_of(*trace))](
             const Request& request) {
    return (*calls)[trace->sessions[request.session].first_turn + request.turn];
  };
}

CallOf locate(const workload::AgentTraffic& agents) {
  return [calls = std::make_shared<std::vector<AgentCall>>(calls_of(*agents.graph))](
             const Request& request) {
    // A step of a warm-up is no node. The play that it prepares is still to come.
    AgentCall call = request.phase == workload::Phase::kProfile ? (*calls)[request.turn]
                                                                : AgentCall{.remaining = 1};
    call.conversation = request.session;
    return call;
  };
}

double speedup_of(const workload::Traffic& traffic) {
  if (const auto* agents = std::get_if<workload::AgentTraffic>(&traffic.source))
    return agents->speedup;
  const auto* timed = std::get_if<workload::TraceTimestamps>(&traffic.load);
  return timed ? timed->speedup : 1;
}

/// What a row says of its urgency and of its pin outranks what is predicted.
void give(Request& request, const AgentCall& call, workload::Hints hints, double pin_ms) {
  hints.prefix = mix(call.conversation) | 1U;
  if (request.hints.latency_sensitivity > 0)
    hints.latency_sensitivity = request.hints.latency_sensitivity;
  request.hints = hints;
  if (request.cache_pin == Duration{} && hints.reuse_budget > 0)
    request.cache_pin = from_ms(std::clamp(pin_ms, 0.0, kMaxRunMs));
}

Rehint from_oracle(CallOf call_of, double speedup) {
  // The next call may have to queue before it takes the blocks.
  constexpr double kPinMarginMs = 10'000;
  return [call_of = std::move(call_of), speedup](Request& request) {
    const AgentCall call = call_of(request);
    const double gap_ms = call.gap_ms < 0 ? -1 : call.gap_ms / speedup;
    give(request, call,
         {.reuse_budget = call.remaining,
          .output_tokens = request.output_tokens,
          .interarrival_ms = static_cast<float>(gap_ms)},
         gap_ms + kPinMarginMs);
  };
}

// As the toolkit's client does, except that what remains is not passed off as a total.
Rehint from_trie(std::shared_ptr<const PredictionTrie> trie, CallOf call_of, double speedup) {
  return [trie = std::move(trie), call_of = std::move(call_of), speedup](Request& request) {
    const AgentCall call = call_of(request);
    const PredictionTrie::Prediction* known = trie->find(call);
    if (!known) {
      give(request, call, {}, 0);
      return;
    }
    const auto budget = static_cast<std::int32_t>(std::lround(known->remaining_calls.mean));
    const double gap_ms =
        known->interarrival_ms.sample_count > 0 ? known->interarrival_ms.mean / speedup : -1;
    give(request, call,
         {.reuse_budget = budget,
          .output_tokens = static_cast<Tokens>(known->output_tokens.p90),
          .interarrival_ms = static_cast<float>(gap_ms),
          .latency_sensitivity = static_cast<float>(known->latency_sensitivity.value_or(0))},
         1000 * std::ceil(budget * gap_ms / 1000));
  };
}

// The priority of a class is the operator's choice, and no hint.
Rehint without_hints(const config::Traffic& traffic) {
  std::vector<std::int32_t> priorities = {0};
  for (const config::RequestClass& named : traffic.classes) priorities.push_back(named.priority);
  return [priorities = std::move(priorities)](Request& request) {
    request.hints = {};
    request.cache_pin = {};
    request.strict_priority = 0;
    request.priority =
        request.policy_class < priorities.size() ? priorities[request.policy_class] : 0;
  };
}

bool acts_on_hints(const config::Router& keys, const report::Setup& setup) {
  return reads(keys.policy) == config::Reads::kCachesAndHints || keys.track_output_blocks ||
         keys.session_affinity.ttl_seconds || keys.has_thresholds() ||
         setup.eviction_policy == "priority";
}

std::shared_ptr<const PredictionTrie> open_trie(const config::Scenario& scenario,
                                                const std::string& path, report::Setup& setup) {
  if (std::error_code unreadable; !std::filesystem::exists(path, unreadable))
    fail_usage("{} must be trace, none, oracle or a file, and there is no file {}",
               scenario.where("router.hints"), printable(path));
  auto trie = std::make_shared<const PredictionTrie>(read_trie(path));
  if (!trie->children.empty() && !trie->knows_agents())
    setup.warnings.push_back(fmt::format(
        "{} names functions that traces do not record, so only the predictions of its root apply.",
        printable(path)));
  return trie;
}

}  // namespace

void supply_hints(const config::Scenario& scenario, Plan& plan) {
  const std::string choice = scenario.router.hints.value_or("trace");
  if (choice == "trace") return;
  workload::Traffic& traffic = plan.traffic;
  if (choice == "none") {
    traffic.rehint = without_hints(scenario.traffic);
    return;
  }
  CallOf call_of = std::visit([](const auto& kind) { return locate(kind); }, traffic.source);
  traffic.rehint = choice == "oracle" ? from_oracle(std::move(call_of), speedup_of(traffic))
                                      : from_trie(open_trie(scenario, choice, plan.setup),
                                                  std::move(call_of), speedup_of(traffic));
  if (!acts_on_hints(scenario.router, plan.setup))
    plan.setup.warnings.emplace_back(
        "router.hints changes nothing here, as nothing reads hints; try --router thompson, or "
        "kv_cache.eviction_policy: priority.");
}

}  // namespace servecast::study
