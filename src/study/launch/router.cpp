#include "study/launch/router.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "config/server/server_flags.h"

namespace servecast::study::launch {
namespace {

using config::ServerFlag;
using enum ServerFlag::Form;

constexpr std::string_view kPolicy = "router.policy";

constexpr auto kGateway = std::to_array<ServerFlag>({
    {kPolicy, "--policy", kValue, "", "round_robin random power_of_two cache_aware"},
    {"router.cache_threshold", "--cache-threshold"},
    {"router.balance_abs_threshold", "--balance-abs-threshold"},
    {"router.balance_rel_threshold", "--balance-rel-threshold"},
});

constexpr auto kDynamo = std::to_array<ServerFlag>({
    {kPolicy, "--router-mode", kValue, "",
     "round_robin=round-robin random power_of_two=power-of-two least_loaded=least-loaded "
     "kv_router=kv"},
    {"router.session_affinity.ttl_seconds", "--router-session-affinity-ttl-secs"},
    {"router.session_affinity.mode", "--router-session-affinity-mode", kValue, "hard"},
    {"router.active_decode_blocks_threshold", "--active-decode-blocks-threshold"},
    {"router.active_prefill_tokens_threshold", "--active-prefill-tokens-threshold"},
    {"router.active_prefill_tokens_threshold_frac", "--active-prefill-tokens-threshold-frac"},
});

/// Only its KV mode reads these.
constexpr auto kDynamoKv = std::to_array<ServerFlag>({
    {"router.overlap_score_credit", "--router-kv-overlap-score-credit", kValue, "1.0"},
    {"router.overlap_score_credit_decay", "--router-kv-overlap-score-credit-decay", kValue, "0.0"},
    {"router.prefill_load_scale", "--router-prefill-load-scale", kValue, "1.0"},
    {"router.decode_active_request_weight", "--router-decode-active-request-weight", kValue, "0.0"},
    {"router.temperature", "--router-temperature", kValue, "0.0"},
    {"router.assume_kv_reuse", "--no-router-assume-kv-reuse", kIfFalse},
    {"router.track_output_blocks", "--router-track-output-blocks", kIfTrue},
    {"router.use_kv_events", "--no-router-kv-events", kIfFalse},
    {"router.host_cache_hit_weight", "--router-host-cache-hit-weight", kValue, "0.75"},
    {"router.disk_cache_hit_weight", "--router-disk-cache-hit-weight", kValue, "0.25"},
    {"router.shared_cache_multiplier", "--shared-cache-multiplier", kValue, "0.5"},
    {"router.predicted_ttl_seconds", "--router-predicted-ttl-secs"},
    {"router.enable_session_prefix_index", "--enable-session-prefix-index", kIfTrue},
    {"router.approximate_cache_policy", "--router-approximate-cache-policy", kValue, "ttl"},
    {"router.approximate_ttl_seconds", "--router-ttl-secs", kValue, "120.0"},
    {"router.prefill_busy_threshold_frac", "--router-queue-threshold"},
    {"router.queue_policy", "--router-queue-policy", kValue, "fcfs", "fcfs wspt"},
});

Words flags_of(std::span<const ServerFlag> flags, Settings& settings) {
  Words words;
  for (const ServerFlag& flag : flags) {
    const config::Value* value = settings.find(flag.key);
    const std::optional<std::string_view> theirs = value ? flag.theirs(value->text) : std::nullopt;
    if (!theirs) continue;
    settings.take(flag.key);
    if (flag.form != kValue) {
      if ((theirs == "true") == (flag.form == kIfTrue)) words.emplace_back(flag.name());
    } else if (theirs != flag.usual) {
      // Some take only an integer.
      const std::string_view text = *theirs;
      append(words, {std::string(flag.name()),
                     std::string(text.substr(0, text.size() - (text.ends_with(".0") ? 2 : 0)))});
    }
  }
  return words;
}

/// `flags_of`, where the first is the policy. `nearest` stands in for one that the router lacks.
Words router_flags(std::span<const ServerFlag> flags, const std::string& nearest,
                   Settings& settings) {
  Words words = flags_of(flags, settings);
  const std::string name(flags.front().name());
  if (!words.empty() && words.front() == name) return words;
  settings.caution(fmt::format("This router lacks the policy {}, and gets {} {}.",
                               settings.find(kPolicy)->text, name, nearest));
  words.insert(words.begin(), {name, nearest});
  return words;
}

}  // namespace

Words gateway_flags(Settings& settings) {
  const bool goes_by_load = settings.find(kPolicy)->text == "least_loaded";
  return router_flags(kGateway, goes_by_load ? "power_of_two" : "cache_aware", settings);
}

DynamoRouter dynamo_router(Settings& settings) {
  Words flags = router_flags(kDynamo, "kv", settings);
  if (flags.at(1) != "kv") return {std::move(flags)};
  append(flags, flags_of(kDynamoKv, settings));
  const bool needs_kv_events = std::ranges::count(flags, "--no-router-kv-events") == 0;
  return {std::move(flags), needs_kv_events};
}

}  // namespace servecast::study::launch
