#include "study/launch/benchmark.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "config/server/server_flags.h"
#include "study/launch/fleet.h"
#include "study/mix.h"

namespace servecast::study::launch {
namespace {

using config::LoadType;
using config::ServerFlag;
using workload::Lengths;
using enum ServerFlag::Form;

/// Of several keys with one flag, the first that has a value is written.
constexpr auto kFlags = std::to_array<ServerFlag>({
    {"traffic.source.cached_prefix_tokens", "--prefix-prompt-length", kValue, "0"},
    {"traffic.source.session.turns", "--conversation-turn-mean"},
    {"traffic.source.session.inter_turn_delay_ms", "--conversation-turn-delay-mean", kValue, "0.0"},
    {"traffic.source.images.width", "--image-width-mean"},
    {"traffic.source.images.height", "--image-height-mean"},
    {"traffic.source.images.count", "--image-batch-size"},
    {"traffic.source.images.encoding", "--image-format"},
    {"traffic.load.type", "--arrival-pattern", kValue, "", "poisson gamma constant_rate=constant"},
    {"traffic.load.concurrency", "--concurrency"},
    {"traffic.load.requests_per_second", "--request-rate"},
    {"traffic.load.agentic_lanes", "--concurrency"},
    {"traffic.load.agentic_profile.duration_seconds", "--benchmark-duration"},
    {"traffic.load.agentic_profile.response_grace_seconds", "--benchmark-grace-period"},
    {"traffic.load.agentic_profile.tree_idle_cap_seconds", "--trace-idle-gap-cap-seconds"},
    {"traffic.load.agentic_profile.global_idle_cap_seconds", "--system-idle-gap-cap-seconds"},
    {"traffic.load.speedup", "--synthesis-speedup-ratio", kValue, "1.0"},
    {"traffic.stop.requests", "--request-count"},
    // With fewer prompts it would repeat them, and the cache would serve the repeats.
    {"traffic.stop.requests", "--num-dataset-entries"},
    {"traffic.stop.sessions", "--conversation-num"},
    {"traffic.stop.max_virtual_time_seconds", "--benchmark-duration"},
    {"traffic.load.agentic_snapshot.seed", "--random-seed"},
    {"traffic.load.seed", "--random-seed"},
    {"traffic.source.seed", "--random-seed"},
});

constexpr ServerFlag kFormat = {"traffic.source.format", "--custom-dataset-type", kValue, "",
                                "mooncake=mooncake_trace mooncake-delta=mooncake_trace "
                                "bailian=bailian_trace burstgpt=burst_gpt_trace weka=weka_trace"};

constexpr auto kLimits = std::to_array<ServerFlag>({
    {"evaluation.sla.ttft_ms", "time_to_first_token"},
    {"evaluation.sla.itl_ms", "inter_token_latency"},
    {"evaluation.sla.e2e_ms", "request_latency"},
});

/// AIPerf draws only from normal distributions.
double stddev_of(const Lengths& lengths, Settings& settings) {
  using enum Lengths::Shape;
  if (lengths.shape != kFixed && lengths.shape != kNormal)
    settings.caution("AIPerf draws lengths from a normal distribution of this mean and deviation.");
  const double stddev =
      lengths.shape == kUniform ? (lengths.max - lengths.min) / std::sqrt(12.0) : lengths.stddev;
  return std::round(stddev);
}

/// `512|40,128|0:75;...`: the lengths of each class, and its percentage.
std::string length_pairs(const workload::Mix& mix, Tokens prefix, Settings& settings) {
  double weight = 0;
  for (const workload::Mix::Class& one : mix.classes) weight += one.weight;
  Words pairs;
  for (const workload::Mix::Class& one : mix.classes)
    pairs.push_back(fmt::format("{}|{},{}|{}:{:.6f}", std::max<Tokens>(one.input.mean - prefix, 1),
                                stddev_of(one.input, settings), one.output.mean,
                                stddev_of(one.output, settings), 100 * one.weight / weight));
  return fmt::to_string(fmt::join(pairs, ";"));
}

Words length_flags(const config::Traffic& traffic, Settings& settings) {
  for (const char* key : {"input_tokens", "output_tokens", "new_input_tokens_per_turn",
                          "output_tokens_per_turn", "input_distribution", "output_distribution"})
    settings.take(fmt::format("traffic.source.{}", key));
  // AIPerf adds the prefix to the length.
  const Tokens prefix = traffic.source.cached_prefix_tokens;
  const workload::Mix mix = make_mix(traffic);
  if (settings.take("traffic.classes")) {
    settings.caution(
        "AIPerf sends the lengths of the classes, but not their priorities or limits.");
    return {"--sequence-distribution", length_pairs(mix, prefix, settings)};
  }
  Words words = {"--isl", std::to_string(std::max<Tokens>(traffic.source.mean_input() - prefix, 1)),
                 "--osl", std::to_string(traffic.source.mean_output())};
  for (const workload::Mix::Class& all : mix.classes)
    append(words, {"--isl-stddev", fmt::to_string(stddev_of(all.input, settings)), "--osl-stddev",
                   fmt::to_string(stddev_of(all.output, settings))});
  return words;
}

Words synthetic_flags(const config::Traffic& traffic, Settings& settings) {
  const config::Load& load = traffic.load;
  Words words = length_flags(traffic, settings);
  if (traffic.source.cached_prefix_tokens > 0) append(words, {"--num-prefix-prompts", "1"});
  if (settings.take("traffic.load.cv"))
    append(words, {"--arrival-smoothness", fmt::format("{:g}", 1 / (load.cv * load.cv))});
  if (settings.take("traffic.load.sessions_per_second")) {
    append(words, {"--request-rate",
                   fmt::to_string(load.sessions_per_second * traffic.source.session.turns)});
    settings.caution("AIPerf paces all turns, where the simulation paces the first of each chat.");
  }
  return words;
}

Words pacing_flags(const config::Traffic& traffic, const workload::TraceNotes& notes) {
  // Only this scenario starts lanes in the middle of runs. It objects to any other settings.
  if (traffic.agents.snapshot_seed)
    return {"--scenario",
            "inferencex-agentx-mvp",
            "--unsafe-override",
            "--trajectory-start-min-ratio",
            "0.25",
            "--trajectory-start-max-ratio",
            "0.75"};
  if (traffic.load.type == LoadType::kTraceTimestamps && !traffic.agents.lanes)
    return {"--fixed-schedule", "--fixed-schedule-auto-offset"};
  return {"--no-fixed-schedule", "--request-count", std::to_string(notes.requests)};
}

Words trace_flags(const config::Traffic& traffic, const workload::TraceNotes& notes,
                  Settings& settings) {
  const config::Value* paths = settings.take("traffic.source.paths");
  Words words = {"--input-file", paths->items.front().text};
  if (paths->items.size() > 1)
    settings.caution("AIPerf reads one file, and is given the first; merge them by time.");
  settings.take(kFormat.key);
  const auto format = kFormat.theirs(name_of(notes.formats.front()));
  append(words, {std::string(kFormat.name()), std::string(format.value_or("mooncake_trace"))});
  if (!format || (format == "mooncake_trace" && !notes.mapping.empty()))
    settings.caution(
        "AIPerf cannot read this trace; give it JSON Lines with timestamp in ms, input_length, "
        "output_length and hash_ids.");
  settings.take("traffic.source.block_size");
  // It refuses the flag for Weka's files, which state their own.
  if (notes.block_size > 0 && format != "weka_trace")
    append(words, {"--isl-block-size", std::to_string(notes.block_size)});
  append(words, pacing_flags(traffic, notes));
  return words;
}

}  // namespace

Words benchmark_command(const config::Scenario& scenario, const std::string& model,
                        const std::optional<workload::LoadedTrace>& trace, Settings& settings) {
  const config::Traffic& traffic = scenario.traffic;
  // A chat template would add to the simulated lengths, but turns and images need one.
  const bool is_plain =
      traffic.source.type == config::SourceType::kSynthetic && !scenario.has_images();
  Words words = {"aiperf", "profile", "--model", model, "--streaming"};
  append(words, {"--url", fmt::format("http://{}:{}", kLoopback, kFrontPort)});
  append(words, {"--endpoint-type", is_plain ? "completions" : "chat"});
  append(words, {"--extra-inputs", "ignore_eos:true"});
  settings.take("traffic.source.type");
  settings.take("traffic.load.type");
  append(words,
         trace ? trace_flags(traffic, trace->notes, settings) : synthetic_flags(traffic, settings));
  for (const ServerFlag& flag : kFlags) {
    const config::Value* value = settings.find(flag.key);
    const std::optional<std::string_view> theirs = value ? flag.theirs(value->text) : std::nullopt;
    if (!theirs || std::ranges::find(words, flag.name()) != words.end()) continue;
    settings.take(flag.key);
    if (value->text != flag.usual) append(words, {std::string(flag.name()), std::string(*theirs)});
  }
  Words limits;
  for (const ServerFlag& limit : kLimits)
    if (const config::Value* value = settings.take(limit.key))
      limits.push_back(fmt::format("{}:{}", limit.name(), value->number));
  if (!limits.empty()) append(words, {"--goodput", fmt::to_string(fmt::join(limits, " "))});
  return words;
}

}  // namespace servecast::study::launch
