#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "combine/agreements.h"
#include "combine/files.h"

namespace servecast::combine {
namespace {

constexpr std::array kClassNames = {"chat", "batch", "bulk"};

bool replays(const Draft& scenario) {
  return scenario.text("traffic.source.type", "trace") == "trace";
}

/// The name of a trace starts with its format.
std::string format_of(const Draft& scenario) {
  const std::string name = scenario.text("traffic.source.paths");
  return replays(scenario) ? name.substr(0, name.find('.')) : "";
}

bool has_agents(const Draft& scenario) {
  const std::string format = format_of(scenario);
  return format == "weka" || format == "agentic_mooncake" || format == "dynamo";
}

void agree_on_load(const Draft& scenario, RandomStream& dice) {
  const Draft load = scenario.at("traffic.load");
  const std::string type = load.text("type");
  if (replays(scenario) && type != "concurrency") load.set("type", "trace_timestamps");
  if (!replays(scenario) && type == "trace_timestamps") load.set("type", "poisson");
  if (format_of(scenario) == "applied_compute_agentic") load.set("type", "concurrency");
  keep_one(scenario.at("traffic.stop"), "requests", "requests_per_load_unit", "20", dice);
  keep_one(scenario.at("traffic.stop"), "sessions", "sessions_per_load_unit", "8", dice);
  const std::vector<Draft> points = load.items("rate_schedule");
  for (std::size_t i = 1; i < points.size(); ++i) {
    const double latest =
        std::max(points[i - 1].find("at_seconds")->number, points[i].find("at_seconds")->number);
    points[i].set("at_seconds", Value::of_number(latest));
  }
  if (!points.empty() && points.back().count("factor", 1) == 0) points.back().set("factor", 2);
}

void agree_on_trace(const Draft& scenario, RandomStream& dice) {
  const Draft source = scenario.at("traffic.source");
  if (!replays(scenario)) return;
  const std::string format = format_of(scenario);
  if (source.has("format"))
    source.set("format", format == "mooncake" && dice.below(2) == 0 ? "mooncake-delta" : format);
  if (format != "weka") source.drop("nested_timestamp_basis");
  if (format == "mooncake" || format == "agentic_mooncake") {
    source.set("block_size", kTraceBlockSize);
  } else if (has_agents(scenario)) {
    source.drop("block_size");
  }
  if (source.text("paths").find("torn") != std::string::npos) source.set("skip_bad_rows", "true");
}

void agree_on_agents(const Draft& scenario, RandomStream& /*dice*/) {
  const Draft load = scenario.at("traffic.load");
  if (!has_agents(scenario)) {
    load.drop("agentic_lanes");
    load.drop("agentic_snapshot");
  }
  if (!load.has("agentic_snapshot")) {
    load.drop("agentic_profile");
    return;
  }
  load.supply("agentic_lanes", "2");
  const Draft snapshot = load.at("agentic_snapshot");
  if (snapshot.has("initial_selections") && format_of(scenario) == "agentic_mooncake") {
    load.set("agentic_lanes", 2);
    load.set("concurrency", 2);
    snapshot.supply("corpus_cursor", "2");
  } else {
    snapshot.drop("initial_selections");
    snapshot.drop("corpus_cursor");
  }
}

void agree_on_distribution(const Draft& owner, const std::string& side) {
  const std::string name = side + "_distribution";
  if (!owner.has(name)) return;
  const Draft shape = owner.at(name);
  const std::string type = shape.text("type", "lognormal");
  if (type == "uniform") {
    shape.supply("max", side == "input" ? "400" : "40");
    for (const char* mean : {"{}_tokens", "{}_tokens_per_turn", "new_{}_tokens_per_turn"})
      owner.drop(fmt::format(fmt::runtime(mean), side));
  } else if (side == "output") {
    owner.set("output_tokens", std::max<std::int64_t>(owner.count("output_tokens", 8), 4));
  }
}

void agree_on_lengths(const Draft& scenario, RandomStream& /*dice*/) {
  const Draft source = scenario.at("traffic.source");
  if (source.has("session.shared_prefix_ratio")) source.supply("session.prefix_groups", "2");
  for (const char* side : {"input", "output"}) {
    agree_on_distribution(source, side);
    for (const Draft& kind : scenario.items("traffic.classes")) agree_on_distribution(kind, side);
  }
}

void agree_on_classes(const Draft& scenario, RandomStream& /*dice*/) {
  std::size_t index = 0;
  for (const Draft& kind : scenario.items("traffic.classes"))
    kind.set("name", kClassNames.at(index++));
}

void agree_on_queues(const Draft& scenario, RandomStream& /*dice*/) {
  const Draft router = scenario.at("router");
  if (router.has("policy_classes")) {
    Value queues = *router.find("policy_classes");
    queues.items.resize(kClassNames.size(), yaml("{quantum: 200}"));
    for (std::size_t i = 0; i < kClassNames.size(); ++i)
      Draft(queues.items[i]).set("name", kClassNames.at(i));
    router.set("policy_classes", queues);
    if (!router.has("decode_busy_threshold_frac"))
      router.supply("prefill_busy_threshold_frac", "0");
  }
  if (router.text("queue_policy") == "edf") router.supply("slo_ttft_ms", "60");
  if (router.text("queue_policy") != "edf") router.drop("controlled_delay");
  for (const Draft& queue : router.items("policy_classes"))
    if (queue.text("queue_policy") != "edf") queue.drop("controlled_delay");
}

}  // namespace

std::span<const Agreement> traffic_agreements() {
  static constexpr auto kAll =
      std::to_array<Agreement>({agree_on_load, agree_on_trace, agree_on_agents, agree_on_lengths,
                                agree_on_classes, agree_on_queues});
  return kAll;
}

}  // namespace servecast::combine
