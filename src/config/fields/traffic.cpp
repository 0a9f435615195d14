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
  return has_source<kType>(scope) && scope.scenario.traffic.load.has_rate();
}

constexpr Condition strict(std::string_view text, bool (*holds)(const Scope&)) {
  return {text, holds, false};
}
constexpr auto kSynthetic = strict("a synthetic source", has_source<SourceType::kSynthetic>);
constexpr auto kSessions =
    strict("a synthetic-session source", has_source<SourceType::kSyntheticSession>);
constexpr auto kTrace = strict("a trace source", has_source<SourceType::kTrace>);
constexpr auto kClosedLoop = strict("a concurrency load", has_load<LoadType::kConcurrency>);
constexpr auto kGenerated =
    strict("a synthetic or synthetic-session source",
           [](const Scope& scope) { return !has_source<SourceType::kTrace>(scope); });
constexpr auto kVaried =
    strict("a synthetic source with a distribution or classes", [](const Scope& scope) {
      const Traffic& traffic = scope.scenario.traffic;
      return kGenerated.holds(scope) &&
             (traffic.source.input_distribution || traffic.source.output_distribution ||
              !traffic.classes.empty());
    });
constexpr auto kRandom = strict("a poisson or gamma load", [](const Scope& scope) {
  return has_load<LoadType::kPoisson>(scope) || has_load<LoadType::kGamma>(scope);
});
constexpr auto kGamma = strict("a gamma load", has_load<LoadType::kGamma>);
constexpr auto kRate = strict("a poisson, gamma or constant_rate load", [](const Scope& scope) {
  return scope.scenario.traffic.load.has_rate();
});
constexpr Condition kWeka = {
    "a weka trace", [](const Scope& scope) {
      const TraceFormat format = scope.scenario.traffic.source.format;
      return kTrace.holds(scope) && (format == TraceFormat::kWeka || format == TraceFormat::kAuto);
    }};
constexpr auto kHasSpread = strict("a normal or lognormal distribution", [](const Scope& scope) {
  const DistributionType type = slot::item_of<Distribution>(scope).type;
  return type == DistributionType::kNormal || type == DistributionType::kLognormal;
});
constexpr auto kTimestamps =
    strict("a trace_timestamps load", has_load<LoadType::kTraceTimestamps>);
constexpr auto kRequestRate =
    strict("a synthetic source with a poisson, gamma or constant_rate load",
           has_rate_of<SourceType::kSynthetic>);
constexpr auto kSessionRate =
    strict("a synthetic-session source with a poisson, gamma or constant_rate load",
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

Value load_block_size(const Scope& scope) {
  const Tokens block_size = scope.scenario.traffic.source.block_size;
  return block_size > 0 ? Value::of_integer(block_size) : Value{};
}

constexpr auto kDistribution = std::to_array<Field>({
    choice("type", "lognormal normal exponential uniform", "Its shape.")
        .by_default("lognormal")
        .into(kIn<&Distribution::type>),
    number("stddev", 0, kMaxRequestTokens, "Its standard deviation, in tokens.")
        .required()
        .only(kHasSpread)
        .into(kIn<&Distribution::stddev>),
    integer("min", 1, kMaxRequestTokens, "Shorter draws become this.")
        .by_default("1")
        .into(kIn<&Distribution::min>),
    integer("max", 1, kMaxRequestTokens,
            "Longer draws become this. Without it, ten standard deviations above the mean.")
        .into(kIn<&Distribution::max>),
});

constexpr auto kRatePoint = std::to_array<Field>({
    number("at_seconds", 0, kMaxSeconds, "Time from the start.")
        .required()
        .into(kIn<&RatePoint::at_seconds>),
    number("factor", 0, 1e6, "What the rate is multiplied by then.")
        .required()
        .into(kIn<&RatePoint::factor>),
});

constexpr auto kClassSla = std::to_array<Field>({
    positive("ttft_ms", kMaxMs, "Limit on the time to first token.").into(kIn<&ClassSla::ttft_ms>),
    positive("itl_ms", kMaxMs, "Limit on the mean time between tokens.")
        .into(kIn<&ClassSla::itl_ms>),
    positive("e2e_ms", kMaxMs, "Limit on the whole request.").into(kIn<&ClassSla::e2e_ms>),
});

constexpr auto kClass = std::to_array<Field>({
    text("name", "What results call it, and a trace's policy_class.")
        .required()
        .into(kIn<&RequestClass::name>),
    positive("weight", 1e12, "Its share of the sessions, relative to the others'.")
        .by_default("1")
        .only(kGenerated)
        .into(kIn<&RequestClass::weight>),
    integer("priority", INT32_MIN, INT32_MAX, "Higher is more urgent. A trace row's own wins.")
        .by_default("0")
        .into(kIn<&RequestClass::priority>),
    mapping("sla", kClassSla, "What counts as its goodput, in place of evaluation.sla.")
        .into(kIn<&RequestClass::sla>),
    integer("input_tokens", 1, kMaxRequestTokens,
            "What a request or turn sends, if not the source's.")
        .only(kGenerated)
        .into(kIn<&RequestClass::input_tokens>),
    integer("output_tokens", 1, kMaxRequestTokens, "What it generates, if not the source's.")
        .only(kGenerated)
        .into(kIn<&RequestClass::output_tokens>),
    mapping("input_distribution", kDistribution, "How its input lengths vary.")
        .only(kGenerated)
        .into(kIn<&RequestClass::input_distribution>),
    mapping("output_distribution", kDistribution, "How its output lengths vary.")
        .only(kGenerated)
        .into(kIn<&RequestClass::output_distribution>),
});

constexpr auto kTrafficFields = std::to_array<Field>({
    choice("source.type", "synthetic synthetic-session trace",
           "Independent requests, chats of several turns, or a recorded trace.")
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
    mapping("source.input_distribution", kDistribution,
            "How input lengths vary. Their mean is input_tokens or new_input_tokens_per_turn.")
        .only(kGenerated)
        .into(kAt<&Source::input_distribution>),
    mapping("source.output_distribution", kDistribution, "The same for output lengths.")
        .only(kGenerated)
        .into(kAt<&Source::output_distribution>),
    integer("source.seed", 0, 0x1p63, "Seed of the lengths and classes.")
        .by_default("42")
        .only(kVaried)
        .into(kAt<&Source::seed>),
    paths("source.paths",
          "Trace files, plain or gzipped, or folders of them. Several are merged by time.")
        .required()
        .only(kTrace)
        .into(kAt<&Source::paths>),
    choice("source.format", kTraceFormatNames, "The content shows it, except for mooncake-delta.")
        .by_default("auto")
        .only(kTrace)
        .into(kAt<&Source::format>),
    integer(
        "source.block_size", 1, kMaxBlockTokens,
        "Tokens that one hash id stands for. auto is what the file says, 16 for Bailian, else 512.")
        .or_word("auto")
        .only(kTrace)
        .into({kAt<&Source::block_size>.store, load_block_size}),
    choice("source.nested_timestamp_basis", "auto absolute relative",
           "Whether a subagent's times count from the start of its run or from its own.")
        .by_default("auto")
        .only(kWeka)
        .into(kAt<&Source::nested_timestamp_basis>),
    choice("source.time_unit", kTimeUnitNames,
           "Unit of the trace's times, in place of its format's.")
        .only(kTrace)
        .into(kAt<&Source::time_unit>),
    boolean("source.skip_bad_rows", "Count rows that cannot be read, and go on.")
        .by_default("false")
        .only(kTrace)
        .into(kAt<&Source::skip_bad_rows>),

    choice("load.type", "concurrency poisson constant_rate trace_timestamps gamma",
           "A closed loop, random or even arrivals, the trace's own times, or bursts.")
        .by_default({"concurrency; for a trace that has times and no concurrency, trace_timestamps",
                     default_load_type})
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
        .only(kRandom)
        .into(kAt<&Load::seed>),
    number("load.cv", 0.01, 100,
           "Standard deviation of the gaps over their mean: 1 is Poisson, more is burstier.")
        .required()
        .only(kGamma)
        .into(kAt<&Load::cv>),
    list("load.rate_schedule", 100'000, kRatePoint,
         "How the rate changes: linearly between these points, and not at all outside them.")
        .only(kRate)
        .into(kAt<&Load::rate_schedule>),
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

    list("classes", 1000, kClass, "Kinds of request, which results also count apart.")
        .into(kAt<&Traffic::classes>),

    choice("source.client", "recorded agentx", "The client of a Weka trace.")
        .by_default("recorded")
        .not_yet(),
    anything("source.chat_template", "Tokens that a chat template adds.").not_yet(),
});

}  // namespace

std::span<const Field> traffic_fields() { return kTrafficFields; }

}  // namespace servecast::config
