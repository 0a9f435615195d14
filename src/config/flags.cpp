#include "config/flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/spelling.h"
#include "config/field.h"

namespace servecast::config {
namespace {

using Takes = Flag::Takes;

// Applied in this order: the source before its load, and the load before its stop.
constexpr auto kFlags = std::to_array<Flag>({
    {"model", "NAME", "engine.model", "A Hugging Face id, or the path of a config.json"},
    {"hardware", "GPU", "engine.hardware", "A GPU's name, or the path of a GPU file"},
    {"backend", "ENGINE", "engine.backend", "vllm, sglang or trtllm"},
    {"context-length", "TOKENS", "engine.context_length", "Most tokens of prompt and output"},
    {"calibration", "FILE", "engine.calibration", "Correct the timing by a file of calibrate"},
    {"replicas", "N", "engine.workers.ROLE.parallelism.replicas", "Number of workers"},
    {"tp", "N", "engine.workers.ROLE.parallelism.tensor", "Tensor parallelism"},
    {"ep", "N", "engine.workers.ROLE.parallelism.moe_expert", "Expert parallelism"},
    {"dp", "N", "engine.workers.ROLE.parallelism.attention_data", "Attention data parallelism"},
    {"pp", "N", "engine.workers.ROLE.parallelism.pipeline", "Pipeline parallelism"},
    {"host-cache", "SIZE", "engine.workers.ROLE.kv_cache.host_offload.size",
     "Host memory for each worker's KV, such as 256GiB; 0 for none"},
    {"router", "POLICY", "router.policy",
     "How requests are placed: round_robin, least_loaded, cache_aware, kv_router, thompson and "
     "more"},
    {"trace", "FILE", "traffic.source.paths",
     "A trace to replay, in any format; repeat it to merge several", Takes::kMany},
    {"time-unit", "UNIT", "traffic.source.time_unit",
     "Unit of the trace's times: s, ms, us, ns or days"},
    {"skip-bad-rows", "", "traffic.source.skip_bad_rows",
     "Count trace rows that cannot be read, and go on", Takes::kNothing},
    {"isl", "TOKENS", "traffic.source.input_tokens", "Length of each prompt"},
    {"osl", "TOKENS", "traffic.source.output_tokens", "Length of each output"},
    {"rate", "PER_SECOND", "traffic.load.requests_per_second", "Rate of random arrivals"},
    {"concurrency", "N", "traffic.load.concurrency", "Requests in flight, in a closed loop"},
    {"requests", "N", "traffic.stop.requests", "Number of requests to send"},
    {"slo", "LIMIT", "evaluation.slo",
     "A limit on ttft, tpot, itl or e2e, as 'p99_ttft<2s' or 'mean_tpot<30ms'; repeatable",
     Takes::kMany},
    {"gpu-price", "DOLLARS", "evaluation.gpu_price",
     "What a GPU costs an hour: 3.5, or by kind as h100=2.5,h200=3.5", Takes::kMany},
});

struct Pair {
  std::string_view first;
  std::string_view second;
};

constexpr auto kExclusive = std::to_array<Pair>({
    {"rate", "concurrency"},
    {"trace", "isl"},
    {"trace", "osl"},
    {"trace", "rate"},
    {"trace", "requests"},
});

/// What a flag sets when the source is made of sessions.
constexpr auto kSessionKeys = std::to_array<Pair>({
    {"isl", "traffic.source.new_input_tokens_per_turn"},
    {"osl", "traffic.source.output_tokens_per_turn"},
    {"rate", "traffic.load.sessions_per_second"},
    {"requests", "traffic.stop.sessions"},
});

std::string dashed(std::string name) {
  std::ranges::replace(name, '_', '-');
  return name;
}

/// `choice` is spelt with dashes.
bool has_choice(const Value& document, std::string_view key, std::string_view choice) {
  const Value* written = document.find_path(key);
  return written != nullptr && dashed(lower_case(written->text)) == choice;
}

bool has_type(const Value& document, std::string_view part, std::string_view type) {
  return has_choice(document, fmt::format("traffic.{}.type", part), type);
}

bool is_on(const Value& document, std::string_view key, bool by_default) {
  const Value* written = document.find_path(key);
  return written ? written->as_bool().value_or(by_default) : by_default;
}

bool has_trace(const Value& document) {
  return has_type(document, "source", "trace") ||
         document.find_path("traffic.source.paths") != nullptr;
}

bool has_sessions(const Value& document) {
  return has_type(document, "source", "synthetic-session") ||
         document.find_path("traffic.source.session") != nullptr;
}

/// The command has refused a misspelt flag already; this is for the libraries' arguments.
[[noreturn]] void refuse_option(const std::string& typed) {
  std::vector<std::string_view> names;
  names.reserve(std::size(kFlags));
  for (const Flag& flag : kFlags) names.push_back(flag.name);
  const std::vector<std::string_view> nearest = nearest_names(dashed(typed), names, 1);
  if (nearest.empty()) fail_usage("unknown option {}", printable(typed));
  fail_usage("unknown option {}; did you mean {}?", printable(typed), nearest.front());
}

void require_valid_names(std::span<const FlagValue> given) {
  for (const FlagValue& use : given)
    if (std::ranges::find(kFlags, dashed(use.name), &Flag::name) == kFlags.end())
      refuse_option(use.name);
  const auto is_given = [&](std::string_view name) {
    return std::ranges::find(given, name, &FlagValue::name) != given.end();
  };
  for (const auto& [first, second] : kExclusive)
    if (is_given(first) && is_given(second))
      fail_usage("--{} and --{} exclude each other; give one of them", first, second);
}

/// Drops the parts of the traffic that the flag replaces.
void make_room(std::string_view flag, const Place& place, Value& document) {
  const auto start_load = [&](const char* type) {
    document.set_path("traffic.load", {.kind = Value::Kind::kMap, .place = place});
    document.set_path("traffic.load.type",
                      {.kind = Value::Kind::kText, .text = type, .place = place});
  };
  const bool is_synthetic = flag == "isl" || flag == "osl";
  if (has_trace(document) ? is_synthetic : flag == "trace") {
    const Value* written = document.find_path("traffic.source.images");
    Value images = written ? *written : Value{};  // they go with any source
    document.erase("traffic");
    if (!images.is_null()) {
      document.set_path("traffic", {.kind = Value::Kind::kMap, .place = place});
      document.set_path("traffic.source.images", std::move(images));
    }
  }
  // The content of the new trace shows its format, unless that is one of these.
  constexpr std::string_view kFormat = "traffic.source.format";
  if (flag == "trace" && document.find_path(kFormat) != nullptr &&
      !has_choice(document, kFormat, "mooncake-delta") &&
      !has_choice(document, kFormat, "agentic-mooncake"))
    document.set_path(kFormat, {.kind = Value::Kind::kText, .text = "auto", .place = place});
  if (flag == "concurrency") start_load("concurrency");
  if (flag == "rate" && !has_type(document, "load", "poisson") &&
      !has_type(document, "load", "gamma") && !has_type(document, "load", "constant-rate"))
    start_load("poisson");
  if (flag == "requests") document.set_path("traffic.stop", {.place = place});
}

/// Sizes the host tier of each pool that caches prefixes, under the name that the tier already has
/// there or else the backend's own.
void apply_host_cache(const Value& size, Value& document) {
  const bool is_sglang = has_choice(document, "engine.backend", "sglang");
  const std::vector<Role> roles = roles_of(document);
  for (const Role role : roles) {
    const Worker worker{.role = role};
    const auto key = [&](std::string_view name) { return worker.key("kv_cache.").append(name); };
    const bool has_offload = document.find_path(key("host_offload")) != nullptr;
    const bool has_hicache = document.find_path(key("hicache")) != nullptr;
    const bool caches = is_on(document, key("prefix_caching"), true) &&
                        (!is_sglang || is_on(document, key("decode_radix_cache"), false));
    if (role == Role::kDecode && !caches && !has_offload && !has_hicache) {
      // A document that names one pool must name both.
      if (!document.find_path("engine.workers.decode"))
        document.set_path("engine.workers.decode",
                          {.kind = Value::Kind::kMap, .place = size.place});
      continue;
    }
    const std::string tier =
        key(has_hicache || (is_sglang && !has_offload) ? "hicache" : "host_offload");
    document.set_path(tier + ".size", size);
    document.set_path(tier + ".num_host_blocks", {.place = size.place});
  }
}

void apply(const Flag& flag, const Value& value, Value& document) {
  if (flag.name == "host-cache") {
    apply_host_cache(value, document);
    return;
  }
  make_room(flag.name, value.place, document);
  if (flag.key.starts_with(kRolePrefix)) {
    for (const Role role : roles_of(document))
      document.set_path(Worker{.role = role}.key(flag.key.substr(kRolePrefix.size())), value);
    return;
  }
  const auto* for_sessions = std::ranges::find(kSessionKeys, flag.name, &Pair::first);
  const bool is_renamed = for_sessions != kSessionKeys.end() && has_sessions(document);
  document.set_path(is_renamed ? for_sessions->second : flag.key, value);
}

}  // namespace

std::span<const Flag> flags() { return kFlags; }

void apply_flags(std::span<const FlagValue> given, Value& document) {
  require_valid_names(given);
  for (const Flag& flag : kFlags) {
    Value uses = Value::list();
    for (const FlagValue& use : given) {
      if (dashed(use.name) != flag.name) continue;
      uses.place = Place::named(fmt::format("--{}", flag.name));
      uses.items.push_back({.kind = Value::Kind::kText, .text = use.text, .place = uses.place});
    }
    if (!uses.items.empty())
      apply(flag, flag.takes == Takes::kMany ? uses : uses.items.back(), document);
  }
}

}  // namespace servecast::config
