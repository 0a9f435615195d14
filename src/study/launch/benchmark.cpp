#include "study/launch/benchmark.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "config/server/server_flags.h"
#include "study/launch/fleet.h"

namespace servecast::study::launch {
namespace {

using config::LoadType;
using config::ServerFlag;
using enum ServerFlag::Form;

constexpr auto kFlags = std::to_array<ServerFlag>({
    {"traffic.source.new_input_tokens_per_turn", "--isl"},
    {"traffic.source.output_tokens", "--osl"},
    {"traffic.source.output_tokens_per_turn", "--osl"},
    {"traffic.source.cached_prefix_tokens", "--prefix-prompt-length", kValue, "0"},
    {"traffic.source.session.turns", "--conversation-turn-mean"},
    {"traffic.source.session.inter_turn_delay_ms", "--conversation-turn-delay-mean", kValue, "0.0"},
    {"traffic.source.format", "--custom-dataset-type", kValue, "",
     "mooncake=mooncake_trace mooncake-delta=mooncake_trace bailian=bailian_trace "
     "burstgpt=burst_gpt_trace weka=weka_trace"},
    {"traffic.source.block_size", "--isl-block-size"},
    {"traffic.source.images.width", "--image-width-mean"},
    {"traffic.source.images.height", "--image-height-mean"},
    {"traffic.source.images.count", "--image-batch-size"},
    {"traffic.source.images.encoding", "--image-format"},
    {"traffic.load.type", "--arrival-pattern", kValue, "", "poisson constant_rate=constant"},
    {"traffic.load.concurrency", "--concurrency"},
    {"traffic.load.requests_per_second", "--request-rate"},
    {"traffic.load.seed", "--random-seed"},
    {"traffic.load.speedup", "--synthesis-speedup-ratio", kValue, "1.0"},
    {"traffic.stop.requests", "--request-count"},
    // With fewer prompts it would repeat them, and the cache would serve the repeats.
    {"traffic.stop.requests", "--num-dataset-entries"},
    {"traffic.stop.sessions", "--conversation-num"},
    {"traffic.stop.max_virtual_time_seconds", "--benchmark-duration"},
});

constexpr auto kLimits = std::to_array<ServerFlag>({
    {"evaluation.sla.ttft_ms", "time_to_first_token"},
    {"evaluation.sla.itl_ms", "inter_token_latency"},
    {"evaluation.sla.e2e_ms", "request_latency"},
});

Words synthetic_flags(const config::Traffic& traffic, Settings& settings) {
  const config::Source& source = traffic.source;
  Words words;
  if (settings.take("traffic.source.input_tokens")) {
    // The prefix is added to it.
    words = {"--isl", std::to_string(source.input_tokens - source.cached_prefix_tokens)};
    if (source.cached_prefix_tokens > 0) append(words, {"--num-prefix-prompts", "1"});
  }
  if (settings.take("traffic.load.sessions_per_second")) {
    words = {"--request-rate",
             fmt::format("{}", traffic.load.sessions_per_second * source.session.turns)};
    settings.caution("AIPerf paces all turns, where the simulation paces the first of each chat.");
  }
  return words;
}

Words trace_flags(const config::Traffic& traffic, const workload::TraceNotes& notes,
                  Settings& settings) {
  const config::Value* paths = settings.take("traffic.source.paths");
  Words words = {"--input-file", paths->items.front().text};
  if (paths->items.size() > 1)
    settings.caution("AIPerf reads one file, and is given the first; merge them by time.");
  if (!notes.mapping.empty())
    settings.caution("AIPerf needs the trace's columns under the names of its format.");
  if (traffic.load.type == LoadType::kTraceTimestamps) {
    append(words, {"--fixed-schedule", "--fixed-schedule-auto-offset"});
  } else {
    append(words, {"--no-fixed-schedule", "--request-count", std::to_string(notes.requests)});
  }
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
    if (!theirs) continue;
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
