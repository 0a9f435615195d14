#include "config/fields/router.h"

#include <array>

#include "config/fields/row.h"

namespace servecast::config {

template <>
SessionAffinity& slot::part_of<SessionAffinity>(const Scope& scope) {
  return scope.scenario.router.session_affinity;
}

namespace {

using namespace row;

constexpr double kMaxWeight = 1e9;
constexpr double kYearSeconds = 31'536'000;

const Router& router(const Scope& scope) { return scope.scenario.router; }

constexpr Condition kKvRouter = {"policy kv_router", routes_by<RouterPolicy::kKvRouter>};
constexpr Condition kCacheAware = {"policy cache_aware", routes_by<RouterPolicy::kCacheAware>};
constexpr Condition kDraws = {"a policy other than round_robin", [](const Scope& scope) {
                                return !routes_by<RouterPolicy::kRoundRobin>(scope);
                              }};
constexpr Condition kIndex = {"a policy that looks at caches",
                              [](const Scope& scope) { return router(scope).has_index(); }};
constexpr Condition kEvents = {"a policy that hears KV events",
                               [](const Scope& scope) { return router(scope).hears_events(); }};
constexpr Condition kNoEvents = {
    "a policy that looks at caches with use_kv_events false",
    [](const Scope& scope) { return router(scope).has_index() && !router(scope).hears_events(); }};
constexpr Condition kExpires = {
    "an index without KV events whose approximate_cache_policy is ttl", [](const Scope& scope) {
      return kNoEvents.holds(scope) && !router(scope).forgets_by_capacity();
    }};
constexpr Condition kAffinity = {"a session_affinity that has ttl_seconds", [](const Scope& scope) {
                                   return router(scope).session_affinity.ttl_seconds.has_value();
                                 }};

constexpr auto kRouterFields = std::to_array<Field>({
    choice("policy", kRouterPolicyNames, "How a request's worker is chosen.")
        .by_default("round_robin")
        .into(kAt<&Router::policy>),
    integer("seed", 0, 0x1p63, "Seed of its draws, and of how it breaks ties.")
        .by_default("42")
        .only(kDraws)
        .into(kAt<&Router::seed>),
    name_or_path("hints",
                 "Agent hints: trace (unless set), none, oracle, or a file from `profile "
                 "--hints-out`.")
        .into(kAt<&Router::hints>),

    number("overlap_score_credit", 0, kMaxWeight,
           "What a block in a worker's GPU cache takes off its prefill cost; 0 ignores caches.")
        .by_default("1")
        .only(kKvRouter)
        .into(kAt<&Router::overlap_score_credit>),
    number("overlap_score_credit_decay", 0, kMaxWeight,
           "Shrinks that credit on workers whose prefill backlog exceeds the least.")
        .by_default("0")
        .only(kKvRouter)
        .into(kAt<&Router::overlap_score_credit_decay>),
    number("prefill_load_scale", 0, kMaxWeight,
           "Cost of a block to prefill, where a block held while decoding costs 1.")
        .by_default("1")
        .only(kKvRouter)
        .into(kAt<&Router::prefill_load_scale>),
    number("decode_active_request_weight", 0, kMaxWeight, "Cost of each request in flight.")
        .by_default("0")
        .only(kKvRouter)
        .into(kAt<&Router::decode_active_request_weight>),
    number("temperature", 0, kMaxWeight, "Above 0, costlier workers get a chance too.")
        .by_default("0")
        .only(kKvRouter)
        .into(kAt<&Router::temperature>),
    boolean("assume_kv_reuse", "Count a block that several requests hold once.")
        .by_default("true")
        .only(kKvRouter)
        .into(kAt<&Router::assume_kv_reuse>),
    boolean("track_output_blocks", "Count the blocks of output too. Every pass is then simulated.")
        .by_default("false")
        .only(kKvRouter)
        .into(kAt<&Router::track_output_blocks>),
    choice("prefill_load_model.type", "none ais aic",
           "ais, once aic, drains a worker's prefill backlog over its predicted time.")
        .by_default("none")
        .only(kKvRouter)
        .into(kAt<&Router::prefill_load_model>),

    number("cache_threshold", 0, 1,
           "Follow a cached prefix that is above this share of the prompt.")
        .by_default("0.3")
        .only(kCacheAware)
        .into(kAt<&Router::cache_threshold>),
    integer("balance_abs_threshold", 0, kMaxRequests,
            "Ignore caches while the busiest worker has more requests than this above the idlest,")
        .by_default("64")
        .only(kCacheAware)
        .into(kAt<&Router::balance_abs_threshold>),
    number("balance_rel_threshold", 1, kMaxWeight, "and more than this many times as many.")
        .by_default("1.5")
        .only(kCacheAware)
        .into(kAt<&Router::balance_rel_threshold>),

    boolean("use_kv_events",
            "Learn what workers cache from their events, not from its own decisions. Unset, all "
            "but cache_aware do.")
        .only(kIndex)
        .into(kAt<&Router::use_kv_events>),
    number("kv_event_lag_ms", 0, kMaxMs, "How long an event takes to reach the router.")
        .by_default("0")
        .only(kEvents)
        .into(kAt<&Router::kv_event_lag_ms>),
    number("host_cache_hit_weight", 0, 1, "What a block in a worker's host memory is worth.")
        .by_default("0.75")
        .only(kEvents)
        .into(kAt<&Router::host_cache_hit_weight>),
    number("disk_cache_hit_weight", 0, 1, "What a block in a worker's storage is worth.")
        .by_default("0.25")
        .only(kEvents)
        .into(kAt<&Router::disk_cache_hit_weight>),
    number("shared_cache_multiplier", 0, 1, "What a block in a tier that all share is worth.")
        .by_default("0.5")
        .only(kEvents)
        .into(kAt<&Router::shared_cache_multiplier>),
    positive("predicted_ttl_seconds", kYearSeconds,
             "Also assume for this long that a worker caches what it was sent.")
        .only(kEvents)
        .into(kAt<&Router::predicted_ttl_seconds>),
    boolean("enable_session_prefix_index",
            "Follow which prefixes each session has on each worker. It changes no decision.")
        .by_default("false")
        .only(kEvents)
        .into(kAt<&Router::enable_session_prefix_index>),
    choice("approximate_cache_policy", "ttl lru",
           "Forget a prompt after a time, or once the worker's cache would be full. Unset, lru for "
           "cache_aware and else ttl.")
        .only(kNoEvents)
        .into(kAt<&Router::approximate_cache_policy>),
    positive("approximate_ttl_seconds", kYearSeconds, "That time.")
        .by_default("120")
        .only(kExpires)
        .into(kAt<&Router::approximate_ttl_seconds>),

    number("session_affinity.ttl_seconds", 1, kYearSeconds,
           "Keep a session on its first worker until it has been idle for this long.")
        .into(kAt<&SessionAffinity::ttl_seconds>),
    choice("session_affinity.mode", "hard soft", "Wait for that worker if it is busy, or move.")
        .by_default("hard")
        .only(kAffinity)
        .into(kAt<&SessionAffinity::mode>),
    choice("session_affinity.scope", "sibling_group session",
           "Whether the sub-agents of one parent stay together.")
        .by_default("sibling_group")
        .only(kAffinity)
        .into(kAt<&SessionAffinity::scope>),
    integer("session_affinity.max_sessions", 1, kMaxRequests, "Further sessions are shed.")
        .by_default("65536")
        .only(kAffinity)
        .into(kAt<&SessionAffinity::max_sessions>),

    number("active_decode_blocks_threshold", 0, 1,
           "Leave out workers that hold over this share of their blocks; shed if all do.")
        .into(kAt<&Router::active_decode_blocks_threshold>),
    integer("active_prefill_tokens_threshold", 0, 1e15,
            "Likewise for workers with more tokens than this to prefill.")
        .into(kAt<&Router::active_prefill_tokens_threshold>),
    number("active_prefill_tokens_threshold_frac", 0, kMaxWeight,
           "The same, in multiples of max_batched_tokens.")
        .into(kAt<&Router::active_prefill_tokens_threshold_frac>),
});

}  // namespace

std::span<const Field> router_fields() { return kRouterFields; }

}  // namespace servecast::config
