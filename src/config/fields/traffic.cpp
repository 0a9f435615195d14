#include <array>

#include "config/fields/row.h"

namespace servecast::config {
namespace {

using namespace row;

template <SourceType kType>
bool has_source(const Scope& scope) {
  return scope.scenario.traffic.source.type == kType;
}
template <LoadType kType>
bool has_load(const Scope& scope) {
  return scope.scenario.traffic.load.type == kType;
}
template <SourceType kType>
bool has_rate_of(const Scope& scope) {
  return has_source<kType>(scope) &&
         (has_load<LoadType::kPoisson>(scope) || has_load<LoadType::kConstantRate>(scope));
}

constexpr Condition strict(std::string_view text, bool (*holds)(const Scope&)) {
  return {text, holds, false};
}
constexpr auto kSynthetic = strict("a synthetic source", has_source<SourceType::kSynthetic>);
constexpr auto kSessions =
    strict("a synthetic-session source", has_source<SourceType::kSyntheticSession>);
constexpr auto kTrace = strict("a trace source", has_source<SourceType::kTrace>);
constexpr auto kClosedLoop = strict("a concurrency load", has_load<LoadType::kConcurrency>);
constexpr auto kPoisson = strict("a poisson load", has_load<LoadType::kPoisson>);
constexpr auto kTimestamps =
    strict("a trace_timestamps load", has_load<LoadType::kTraceTimestamps>);
constexpr auto kRequestRate = strict("a synthetic source with a poisson or constant_rate load",
                                     has_rate_of<SourceType::kSynthetic>);
constexpr auto kSessionRate =
    strict("a synthetic-session source with a poisson or constant_rate load",
           has_rate_of<SourceType::kSyntheticSession>);

Value default_source_type(const Scope& scope) {
  if (scope.scenario.given("traffic.source.paths")) return Value::of_text("trace");
  const bool has_session = scope.scenario.given("traffic.source.session");
  return Value::of_text(has_session ? "synthetic-session" : "synthetic");
}

Value default_load_type(const Scope& scope) {
  if (!has_source<SourceType::kTrace>(scope) || scope.scenario.given("traffic.load.concurrency"))
    return Value::of_text("concurrency");
  return Value::of_text("trace_timestamps");
}

constexpr auto kFields = std::to_array<Field>({
    choice("source.type", "synthetic synthetic-session trace",
           "Requests of one size, chats of several turns, or a recorded trace.")
        .by_default({"trace with paths, synthetic-session with session, else synthetic",
                     default_source_type})
        .into(kAt<&Source::type>),
    integer("source.input_tokens", 1, kMaxRequestTokens, "Length of each prompt.")
        .by_default("1024")
        .only(kSynthetic)
        .into(kAt<&Source::input_tokens>),
    integer("source.output_tokens", 1, kMaxRequestTokens, "Length of each output.")
        .by_default("128")
        .only(kSynthetic)
        .into(kAt<&Source::output_tokens>),
    integer("source.cached_prefix_tokens", 0, kMaxRequestTokens,
            "Leading tokens common to all prompts. The cache starts cold.")
        .by_default("0")
        .only(kSynthetic)
        .into(kAt<&Source::cached_prefix_tokens>),
    integer("source.new_input_tokens_per_turn", 1, kMaxRequestTokens,
            "What each turn adds to the conversation so far.")
        .by_default("1024")
        .only(kSessions)
        .into(kAt<&Source::new_input_tokens_per_turn>),
    integer("source.output_tokens_per_turn", 1, kMaxRequestTokens, "Length of each answer.")
        .by_default("128")
        .only(kSessions)
        .into(kAt<&Source::output_tokens_per_turn>),
    integer("source.session.turns", 1, 1e6, "Turns of each session.")
        .by_default("4")
        .only(kSessions)
        .into(kAt<&Session::turns>),
    number("source.session.shared_prefix_ratio", 0, 1,
           "Share of the opening turn that is common to a group. It needs prefix_groups.")
        .by_default("0")
        .only(kSessions)
        .into(kAt<&Session::shared_prefix_ratio>),
    integer("source.session.prefix_groups", 0, kMaxRequests, "Groups that sessions are drawn into.")
        .by_default("0")
        .only(kSessions)
        .into(kAt<&Session::prefix_groups>),
    number("source.session.inter_turn_delay_ms", 0, kMaxMs, "Think time between turns.")
        .by_default("0")
        .only(kSessions)
        .into(kAt<&Session::inter_turn_delay_ms>),
    paths("source.paths", "Trace files, plain or gzipped. Several are merged by time.")
        .required()
        .only(kTrace)
        .into(kAt<&Source::paths>),
    choice("source.format", "mooncake mooncake-delta",
           "A row holds a whole prompt, or only what its turn adds.")
        .later("agentic_mooncake applied_compute_agentic dynamo weka")
        .by_default("mooncake")
        .only(kTrace)
        .into(kAt<&Source::format>),
    integer("source.block_size", 1, kMaxBlockTokens, "Tokens that one hash id stands for.")
        .by_default("512")
        .only(kTrace)
        .into(kAt<&Source::block_size>),
    choice("source.time_unit", "s ms us ns", "Unit of the trace's times, in place of its format's.")
        .only(kTrace)
        .into(kAt<&Source::time_unit>),
    boolean("source.skip_bad_rows", "Count rows that cannot be read, and go on.")
        .by_default("false")
        .only(kTrace)
        .into(kAt<&Source::skip_bad_rows>),

    choice("load.type", "concurrency poisson constant_rate trace_timestamps",
           "A closed loop, random or even arrivals, or the trace's own times.")
        .by_default(
            {"concurrency; for a trace without a concurrency, trace_timestamps", default_load_type})
        .into(kAt<&Load::type>),
    integer("load.concurrency", 1, kMaxRequests,
            "Requests or sessions in flight. A session keeps its slot through think time.")
        .by_default("10")
        .only(kClosedLoop)
        .into(kAt<&Load::concurrency>),
    positive("load.requests_per_second", 1e9, "Arrival rate of requests.")
        .required()
        .only(kRequestRate)
        .into(kAt<&Load::requests_per_second>),
    positive("load.sessions_per_second", 1e9, "Arrival rate of first turns.")
        .required()
        .only(kSessionRate)
        .into(kAt<&Load::sessions_per_second>),
    integer("load.seed", 0, 0x1p63, "Seed of the arrival times.")
        .by_default("42")
        .only(kPoisson)
        .into(kAt<&Load::seed>),
    positive("load.speedup", 1e12, "Divides the trace's times and delays.")
        .by_default("1")
        .only(kTimestamps)
        .into(kAt<&Load::speedup>),

    integer("stop.requests", 1, kMaxRequests, "Requests to send.")
        .only(kSynthetic)
        .into(kAt<&Stop::requests>),
    positive("stop.requests_per_load_unit", 1e12,
             "Requests to send, as a multiple of the concurrency or rate.")
        .only(kSynthetic)
        .into(kAt<&Stop::per_load_unit>),
    integer("stop.sessions", 1, kMaxRequests, "Sessions to start.")
        .only(kSessions)
        .into(kAt<&Stop::sessions>),
    positive("stop.sessions_per_load_unit", 1e12,
             "Sessions to start, as a multiple of the concurrency or rate.")
        .only(kSessions)
        .into(kAt<&Stop::per_load_unit>),
    positive("stop.max_virtual_time_seconds", kMaxSeconds,
             "Simulated time at which the run is cut.")
        .only(kTrace)
        .into(kAt<&Stop::max_virtual_time_seconds>),

    choice("source.nested_timestamp_basis", "auto absolute relative", "Times of Weka subagents.")
        .by_default("auto")
        .not_yet(),
    choice("source.client", "recorded agentx", "The client of a Weka trace.")
        .by_default("recorded")
        .not_yet(),
    anything("source.chat_template", "Tokens that a chat template adds.").not_yet(),
});

}  // namespace

std::span<const Field> traffic_fields() { return kFields; }

}  // namespace servecast::config
