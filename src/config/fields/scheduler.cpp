#include <array>

#include "config/fields/backend.h"
#include "config/fields/row.h"

namespace servecast::config {
namespace {

using namespace row;

constexpr Condition kBatchWait = {"backend trtllm with attention_data 1", [](const Scope& scope) {
                                    return runs<Backend::kTrtllm>(scope) &&
                                           scope.worker->parallelism.attention_data == 1 &&
                                           !is_afd(scope);
                                  }};
constexpr Condition kBalanceable = {
    "backend trtllm with attention_data above 1", [](const Scope& scope) {
      return runs<Backend::kTrtllm>(scope) &&
             (scope.worker->parallelism.attention_data > 1 || is_afd(scope));
    }};
constexpr Condition kBalanced = {"scheduler.enable_balance", [](const Scope& scope) {
                                   return scope.worker->scheduler.enable_balance;
                                 }};

Value default_max_sequences(const Scope& scope) {
  return Value::of_integer(scope.worker->role == Role::kPrefill ? 1 : 256);
}
// vLLM drafts n-grams on the CPU, from the last pass's tokens.
Value default_async_scheduling(const Scope& scope) {
  const bool drafts_on_cpu =
      runs<Backend::kVllm>(scope) && scope.scenario.engine.speculation.kind == DrafterKind::kNgram;
  const bool turned_off = runs<Backend::kSglang>(scope) && !scope.worker->host_loop &&
                          scope.scenario.given(scope.worker->key("host_loop"));
  return Value::of_bool(has_native_rules(scope) && !drafts_on_cpu && !turned_off);
}
// Off in the engine, but on in NVIDIA's published recipes, which files are likelier to follow.
Value default_balance(const Scope& scope) {
  return Value::of_bool(kBalanceable.holds(scope) && has_native_rules(scope) &&
                        scope.scenario.engine.defaults != Defaults::kBackend);
}

constexpr auto kSchedulerFields = std::to_array<Field>({
    integer("scheduler.max_batched_tokens", 1, 1e9,
            "Token budget of one pass on one rank. SGLang's chunk size, which its ranks divide.")
        .by_default("8192")
        .open()
        .into(kAt<&Scheduler::max_batched_tokens>),
    integer("scheduler.max_sequences", 1, kMaxRequests, "Most requests running on one rank.")
        .by_default({"256; prefill 1", default_max_sequences})
        .open()
        .only(kNotAfd)
        .into(kAt<&Scheduler::max_sequences>),
    boolean("scheduler.async_scheduling",
            "Plan each pass while the one before it runs. A pipeline always does.")
        .by_default("true")
        .by_default({"true under native rules, but for vllm with ngram and for host_loop: false",
                     default_async_scheduling})
        .into(kAt<&Scheduler::async_scheduling>),
    choice(
        "scheduler.policy", kQueuePolicyNames,
        "Order of the queue: by arrival, or highest priority first. SGLang also has longest prefix "
        "match, its tree's busiest branch, longest output and random.")
        .by_default("fcfs")
        .only(kNativeRules)
        .into(kAt<&Scheduler::policy>),
    integer("scheduler.long_prefill_token_threshold", 0, 1e9,
            "Most tokens of one prompt in a pass; 0 for no limit.")
        .by_default("0")
        .only(kVllm)
        .into(kAt<&Scheduler::long_prefill_token_threshold>),
    number("scheduler.watermark", 0, 1,
           "Share of the cache that admission leaves free while anything runs.")
        .by_default("0")
        .only(kVllm)
        .into(kAt<&Scheduler::watermark>),
    boolean("scheduler.reserve_full_isl",
            "Admit a prompt only if all of it fits, not just its first chunk.")
        .by_default("true")
        .only(kVllm)
        .into(kAt<&Scheduler::reserve_full_isl>),
    integer("scheduler.prefill_schedule_interval", 1, 1e6,
            "With attention_data above 1, admit prompts only every Nth pass.")
        .by_default("1")
        .only(kVllm)
        .into(kAt<&Scheduler::prefill_schedule_interval>),
    integer("scheduler.prefill_decode_interval", 0, 1e6, "Passes without prefill after one with.")
        .by_default("0")
        .only(kSglang)
        .into(kAt<&Scheduler::prefill_decode_interval>),
    integer("scheduler.max_prefill_tokens", 1, 1e9,
            "No further prompt joins a prefill batch of this many tokens.")
        .by_default("16384")
        .only(kNativeSglang)
        .into(kAt<&Scheduler::max_prefill_tokens>),
    boolean("scheduler.enable_mixed_chunk", "Running requests decode within prefill passes.")
        .by_default("false")
        .only(kSglang)
        .into(kAt<&Scheduler::enable_mixed_chunk>),
    positive("scheduler.schedule_conservativeness", 1e3,
             "Scales the room that admission keeps for the output of running requests.")
        .by_default("1")
        .only(kSglang)
        .into(kAt<&Scheduler::schedule_conservativeness>),
    choice("scheduler.capacity_policy", "guaranteed_no_evict max_utilization",
           "Admit only what can finish, or admit what fits now and pause when KV runs out.")
        .by_default("guaranteed_no_evict")
        .only(kTrtllm)
        .into(kAt<&Scheduler::capacity_policy>),
    integer("scheduler.batch_wait_timeout_iters", 0, 1e6,
            "Most passes for which prompts are held back, so that they run together.")
        .by_default("0")
        .only(kBatchWait)
        .into(kAt<&Scheduler::batch_wait_timeout_iters>),
    number("scheduler.batch_wait_max_tokens_ratio", 0, 1,
           "They go sooner once they fill this share of max_batched_tokens.")
        .by_default("0")
        .only(kBatchWait)
        .into(kAt<&Scheduler::batch_wait_max_tokens_ratio>),
    boolean("scheduler.enable_balance", "Hold prompts back until every rank has one.")
        .by_default("false")
        .by_default(
            {"true under native rules, but false with engine.defaults backend", default_balance})
        .only(kBalanceable)
        .into(kAt<&Scheduler::enable_balance>),
    integer("scheduler.balance_timeout_iters", 1, 1e6, "Most passes for which they are held so.")
        .by_default("50")
        .only(kBalanced)
        .into(kAt<&Scheduler::balance_timeout_iters>),
    integer("scheduler.balance_batching_wait_iters", 0, 1e6,
            "Passes for which they are held once every rank has one.")
        .by_default("10")
        .only(kBalanced)
        .into(kAt<&Scheduler::balance_batching_wait_iters>),
});

}  // namespace

std::span<const Field> scheduler_fields() { return kSchedulerFields; }

}  // namespace servecast::config
