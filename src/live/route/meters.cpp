#include "live/route/meters.h"

#include <vector>

namespace servecast::live::route {
namespace {

constexpr std::string_view kUnknownModel = "unknown";
constexpr std::array kEndpointNames = {"chat_completions", "completions", "embeddings"};
constexpr std::array kEndingNames = {
    "", "validation", "not_found", "overload", "unavailable", "cancelled", "internal"};
constexpr const char* kComponentRequests = "Requests that the component has taken";

std::vector<double> prompt_bounds() {
  return {0, 100, 210, 430, 870, 1800, 3600, 7400, 15000, 31000, 63000, 130000};
}

prometheus::Labels component(const char* space, const char* name, const char* endpoint) {
  return {{"dynamo_namespace", space}, {"dynamo_component", name}, {"dynamo_endpoint", endpoint}};
}

prometheus::Labels worker_component(const std::string& name) {
  prometheus::Labels labels = component("workers", "backend", "generate");
  labels.emplace("worker_id", name);
  return labels;
}

}  // namespace

ModelSeries::ModelSeries(prometheus::Registry& registry, const std::string& model)
    : group_(registry, "dynamo_frontend_", {{"model", model}}),
      input_tokens(group_.counter("input_tokens_total", "Prompt tokens of answered requests")),
      output_tokens(group_.counter("output_tokens_total", "Tokens relayed to clients")),
      inflight(group_.gauge("inflight_requests", "Requests that have not ended")),
      active(group_.gauge("active_requests", "Requests at a worker")),
      queued(group_.gauge("queued_requests", "Requests without a first token")),
      awaiting_first_token(group_.gauge("awaiting_first_token_requests",
                                        "Requests at a worker, without a first token")),
      block_size(group_.gauge("model_kv_cache_block_size", "Tokens in a KV block")),
      total_blocks(group_.gauge("model_total_kv_blocks", "KV blocks of the largest rank")),
      first_token_seconds(group_.histogram("time_to_first_token_seconds",
                                           "From a request to its first output",
                                           {0, .0022, .0047, .01, .022, .047, .1, .22, .47, 1, 2.2,
                                            4.7, 10, 22, 48, 100, 220, 480})),
      inter_token_seconds(
          group_.histogram("inter_token_latency_seconds", "Between the outputs of a stream",
                           {0,   .0018, .0033, .0059, .011, .02, .035, .064, .12, .21,
                            .38, .69,   1.2,   2.3,   4.1,  7.4, 13,   24,   44,  80})),
      duration_seconds(group_.histogram("request_duration_seconds", "From a request to its end",
                                        {0, 2, 4, 8, 16, 32, 64, 130, 260, 510})),
      input_length(group_.histogram("input_sequence_tokens", "Of a prompt", prompt_bounds())),
      output_length(group_.histogram("output_sequence_tokens", "Of an answer",
                                     {0, 100, 210, 430, 880, 1800, 3700, 7600, 16000, 32000})),
      cached_length(
          group_.histogram("cached_tokens", "Of a prompt, by its usage", prompt_bounds())) {
  // A rate misses the first request of a series that did not start at 0.
  for (const Endpoint endpoint : {Endpoint::kChat, Endpoint::kCompletions})
    for (const bool streams : {false, true}) requests(endpoint, streams, Ending::kSuccess);
}

prometheus::Counter& ModelSeries::requests(Endpoint endpoint, bool streams, Ending ending) {
  const auto where = static_cast<std::size_t>(endpoint);
  const auto how = static_cast<std::size_t>(ending);
  prometheus::Counter*& counter = requests_.at(where).at(streams ? 1 : 0).at(how);
  if (!counter)
    counter = &group_.counter("requests_total", "Requests that have ended",
                              {{"endpoint", kEndpointNames.at(where)},
                               {"request_type", streams ? "stream" : "unary"},
                               {"status", ending == Ending::kSuccess ? "success" : "error"},
                               {"error_type", kEndingNames.at(how)}});
  return *counter;
}

ArmSeries::ArmSeries(prometheus::Registry& registry, const std::string& name)
    : group_(registry, "thompson_router_", {{"worker_id", name}}),
      decisions(group_.counter("decisions_total", "Requests placed on the worker")),
      feedback_seconds(group_.histogram("feedback_latency_seconds",
                                        "From a decision to its outcome",
                                        {.1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120})),
      overlap_(group_.gauge("kv_overlap", "The cached share of its last prompt")),
      reward_(group_.gauge("reward", "Of its last outcome; 0.5 is as expected")) {}

void ArmSeries::show(const routing::Learning::Arm& arm) {
  overlap_.Set(arm.overlap);
  reward_.Set(arm.reward);
  if (!arm.alpha || !arm.beta) return;
  if (!alpha_) {
    alpha_ = &group_.gauge("beta_alpha", "Of its Beta distribution");
    beta_ = &group_.gauge("beta_beta", "Of its Beta distribution");
  }
  alpha_->Set(*arm.alpha);
  beta_->Set(*arm.beta);
}

RankSeries::RankSeries(prometheus::Registry& registry, const std::string& worker, int rank,
                       bool learns)
    : group_(registry, "dynamo_frontend_worker_active_",
             {{"worker_id", worker}, {"dp_rank", std::to_string(rank)}, {"worker_type", "decode"}}),
      decode_blocks(group_.gauge("decode_blocks", "Prompt blocks of the requests at a rank")),
      prefill_tokens(group_.gauge("prefill_tokens", "What a rank is expected still to prefill")) {
  if (learns) arm.emplace(registry, rank == 0 ? worker : worker + "#" + std::to_string(rank));
}

WorkerSeries::WorkerSeries(prometheus::Registry& registry, const std::string& name)
    : own_(registry, "", {{"worker_id", name}}),
      component_(registry, "dynamo_component_", worker_component(name)),
      up(own_.gauge("servecast_router_worker_up", "1 while the worker gets requests")),
      decisions(own_.counter("dynamo_component_thompson_routing_decisions_total",
                             "Requests placed on the worker")),
      kv_events(own_.counter("servecast_router_kv_events_total", "KV events received")),
      kv_event_errors(own_.counter("servecast_router_kv_event_errors_total",
                                   "Bad frames, lost batches and stores that could not be placed")),
      requests(component_.counter("requests_total", kComponentRequests)),
      errors(component_.counter("errors_total", "Requests that the worker failed",
                                {{"error_type", "generate"}})),
      inflight(component_.gauge("inflight_requests", "Requests at the worker")),
      duration_seconds(component_.histogram(
          "request_duration_seconds", "Of a request at the worker",
          {.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 600})),
      active_blocks(component_.gauge("kvstats_active_blocks", "KV blocks that requests hold")),
      total_blocks(component_.gauge("kvstats_total_blocks", "KV blocks of the worker")),
      cache_usage(component_.gauge("kvstats_gpu_cache_usage_percent", "Their ratio, from 0 to 1")),
      hit_rate(component_.gauge("kvstats_gpu_prefix_cache_hit_rate",
                                "The cached share of its prompts, from 0 to 1")) {}

LearnerSeries::LearnerSeries(prometheus::Registry& registry)
    : group_(registry, "thompson_router_"),
      reuse_budget(group_.histogram("reuse_budget", "Calls hinted to follow a request",
                                    {0, 1, 2, 5, 10, 20, 50, 100})),
      prompt_tokens(group_.histogram("tokens_per_request", "Of a prompt",
                                     {32, 64, 128, 256, 512, 1024, 2048, 4096, 8192})),
      timeouts_(group_.counter("timeout_penalties_total", "Decisions whose outcome came too late")),
      sticky_(group_.counter("sticky_decisions_total", "Requests that followed their prefix")),
      switched_(group_.counter("switch_decisions_total", "Requests that left their prefix")),
      pending_(group_.gauge("pending_decisions", "Decisions without an outcome yet")),
      prefixes_(group_.gauge("prefix_state_size", "Prefixes that are bound to a worker")) {}

void LearnerSeries::show(const routing::Learning& learning) {
  raise_to(timeouts_, learning.timeouts);
  raise_to(sticky_, learning.sticky);
  raise_to(switched_, learning.switched);
  pending_.Set(learning.pending);
  prefixes_.Set(learning.prefixes);
}

Meters::Meters(bool learns)
    : router_(registry, "dynamo_component_", component("dynamo", "router", "find_worker")),
      processor_(registry, "dynamo_component_", component("dynamo", "backend", "generate")),
      disconnected(plain_.gauge("dynamo_frontend_disconnected_clients",
                                "Clients that left before their answer ended")),
      pending(plain_.gauge("dynamo_frontend_router_queue_pending_requests",
                           "Requests that wait at the router", {{"worker_type", "decode"}})),
      retries(plain_.counter("servecast_router_retries_total", "Requests placed again")),
      shed(plain_.counter("servecast_router_shed_total", "Requests answered with 529")),
      tokenize_errors(plain_.counter("servecast_router_tokenize_errors_total",
                                     "Prompts that a worker did not tokenize")),
      malformed_hints(
          plain_.counter("servecast_router_malformed_hints_total", "Hints that could not be read")),
      placements(router_.counter("requests_total", kComponentRequests)),
      hit_rate(router_.histogram("router_kv_hit_rate",
                                 "The share of a prompt expected to be cached",
                                 {0, .1, .2, .3, .4, .5, .6, .7, .8, .9, 1})),
      best_cached_tokens(router_.counter("router_kv_best_eligible_cached_prefix_tokens_total",
                                         "What the index showed on the best worker")),
      selected_cached_tokens(router_.counter("router_kv_selected_cached_prefix_tokens_total",
                                             "What the index showed on the chosen worker")),
      processed(processor_.counter("requests_total", kComponentRequests)),
      requests(processor_.counter("thompson_requests_total", "Requests that have arrived")),
      tokens_in(processor_.counter("thompson_tokens_in_total", "Prompt tokens")),
      tokens_out(processor_.counter("thompson_tokens_out_total", "Output tokens")),
      router_errors(processor_.counter("thompson_router_errors_total", "Requests given no worker")),
      engine_errors(processor_.counter("thompson_engine_errors_total", "Failures of workers")),
      usage_prompt_tokens(processor_.counter("thompson_kve_prompt_tokens_total",
                                             "Prompt tokens of answers with a usage")),
      usage_cached_tokens(processor_.counter("thompson_kve_cached_tokens_total",
                                             "Cached tokens of answers with a usage")),
      active(processor_.gauge("thompson_active_requests", "Requests that have not ended")),
      latency_seconds(processor_.histogram(
          "thompson_request_latency_seconds", "From a request to its end",
          {.005, .01, .025, .05, .075, .1, .25, .5, .75, 1, 2.5, 5, 7.5, 10})) {
  if (learns) learner.emplace(registry);
}

ModelSeries& Meters::learn_model(std::string_view name) {
  if (name.empty() || models_.size() >= kMaxModels) return model(name);
  if (const auto known = models_.find(name); known != models_.end()) return known->second;
  const std::string label(name);
  return models_.try_emplace(label, registry, label).first->second;
}

ModelSeries& Meters::model(std::string_view name) {
  if (const auto known = models_.find(name); known != models_.end()) return known->second;
  const std::string label(kUnknownModel);
  return models_.try_emplace(label, registry, label).first->second;
}

}  // namespace servecast::live::route
