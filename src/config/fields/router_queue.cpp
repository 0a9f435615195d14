#include <algorithm>
#include <array>

#include "config/fields/router.h"
#include "config/fields/row.h"

namespace servecast::config {

template <>
RouterQueue& slot::part_of<RouterQueue>(const Scope& scope) {
  return scope.item ? item_of<RouterQueue>(scope) : scope.scenario.router.queue;
}

namespace {

using namespace row;

constexpr double kMaxLimit = 1e12;

constexpr Condition kQueues = {
    "a router with prefill_busy_threshold_frac or decode_busy_threshold_frac",
    [](const Scope& scope) { return scope.scenario.router.has_thresholds(); }};
constexpr Condition kHasClasses = {"a router with policy_classes", [](const Scope& scope) {
                                     return !scope.scenario.router.policy_classes.empty();
                                   }};

/// The router and each of its classes have these.
constexpr auto kQueue = std::to_array<Field>({
    number("prefill_busy_threshold_frac", 0, 1e9,
           "Queue while every worker has over this many times max_batched_tokens to prefill.")
        .into(kAt<&RouterQueue::prefill_busy_threshold_frac>),
    number("decode_busy_threshold_frac", 0, 1e9,
           "Queue while every worker holds over this share of its blocks.")
        .into(kAt<&RouterQueue::decode_busy_threshold_frac>),
    choice("queue_policy", kRouterQueuePolicyNames,
           "Who leaves first: the oldest (unless set), the newest, the least to prefill, or the "
           "earliest deadline.")
        .only(kQueues)
        .into(kAt<&RouterQueue::queue_policy>),
    positive("slo_ttft_ms", kMaxMs, "Deadline of edf, from arrival. Unset, the request's SLA.")
        .only(kQueues)
        .into(kAt<&RouterQueue::slo_ttft_ms>),
    boolean("controlled_delay", "With edf, shed a request that still waits at its deadline.")
        .only(kQueues)
        .into(kAt<&RouterQueue::controlled_delay>),
    integer("request_queue_limit_per_worker", 0, kMaxLimit,
            "Shed once this many requests wait for each worker; 0 never queues.")
        .only(kQueues)
        .into(kAt<&RouterQueue::request_queue_limit_per_worker>),
    integer("raw_isl_token_queue_limit_per_worker", 0, kMaxLimit, "Likewise for prompt tokens.")
        .only(kQueues)
        .into(kAt<&RouterQueue::raw_isl_token_queue_limit_per_worker>),
    integer("cached_token_queue_limit_per_worker", 0, kMaxLimit, "Likewise for cached tokens.")
        .only(kQueues)
        .into(kAt<&RouterQueue::cached_token_queue_limit_per_worker>),
});

constexpr auto with_queue(const Field& first, const Field& second) {
  std::array<Field, kQueue.size() + 2> all{first, second};
  std::ranges::copy(kQueue, all.begin() + 2);
  return all;
}

constexpr auto kPolicyClass =
    with_queue(text("name", "A name of traffic.classes, or a trace's policy_class.")
                   .required()
                   .into(kAt<&RouterQueue::name>),
               integer("quantum", 1, kMaxLimit, "Uncached tokens that it may send in each round.")
                   .required()
                   .into(kAt<&RouterQueue::quantum>));

constexpr auto kRouterQueueFields = with_queue(
    list("policy_classes", 1000, kPolicyClass,
         "Queues that take turns. What one leaves unset is as in router.")
        .into(kAt<&Router::policy_classes>),
    text("default_policy_class", "The class of requests that name none. Unset, the first.")
        .only(kHasClasses)
        .into(kAt<&Router::default_policy_class>));

}  // namespace

std::span<const Field> router_queue_fields() { return kRouterQueueFields; }

}  // namespace servecast::config
