// What results say of the traffic.

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "study/agents.h"
#include "study/mix.h"
#include "study/traffic.h"

namespace servecast::study {
namespace {

using config::LoadType;
using config::SourceType;

std::string describe_source(const config::Traffic& traffic) {
  if (traffic.source.type == SourceType::kSyntheticSession)
    return fmt::format("{} chats of {} turns, each adding {}",
                       fmt::group_digits(traffic.stop.sessions.value_or(0)),
                       traffic.source.session.turns, describe_lengths(traffic, " and"));
  const std::int64_t requests = traffic.stop.requests.value_or(0);
  return fmt::format("{} request{}, {}", fmt::group_digits(requests), requests == 1 ? "" : "s",
                     describe_lengths(traffic, ","));
}

std::string describe_rate(const config::Traffic& traffic) {
  const std::vector<config::RatePoint>& schedule = traffic.load.rate_schedule;
  const double rate = sessions_per_second(traffic);
  if (schedule.empty()) return fmt::format("{:g} a second", rate);
  const auto [least, most] = std::ranges::minmax(schedule, {}, &config::RatePoint::factor);
  return fmt::format("{:g} to {:g} a second", rate * least.factor, rate * most.factor);
}

std::string describe_load(const config::Traffic& traffic) {
  const config::Load& load = traffic.load;
  if (load.type == LoadType::kPoisson) return describe_rate(traffic) + " at random";
  if (load.type == LoadType::kGamma)
    return fmt::format("{} with gamma gaps of CV {:g}", describe_rate(traffic), load.cv);
  if (load.type == LoadType::kConstantRate) return describe_rate(traffic) + ", evenly spaced";
  if (load.type == LoadType::kTraceTimestamps)
    return load.speedup == 1 ? "as recorded" : fmt::format("at {:g} times the pace", load.speedup);
  return fmt::format("{} at a time", fmt::group_digits(load.concurrency));
}

std::optional<report::Sla> sla_of(const config::RequestClass& named) {
  if (!named.sla) return std::nullopt;
  return report::Sla{named.sla->ttft_ms, named.sla->itl_ms, named.sla->e2e_ms};
}

}  // namespace

std::string describe_traffic(const config::Traffic& traffic,
                             const std::optional<workload::LoadedTrace>& loaded) {
  if (!loaded) return describe_source(traffic) + ", " + describe_load(traffic);
  return workload::describe(loaded->notes) + "; " +
         (loaded->graph ? describe_agent_load(traffic, *loaded->graph)
                        : "replayed " + describe_load(traffic));
}

std::vector<report::RequestClass> describe_classes(
    const config::Traffic& traffic, const std::optional<workload::LoadedTrace>& loaded) {
  std::vector<report::RequestClass> classes;
  if (loaded) {
    for (const std::string& name : loaded->notes.classes) classes.push_back({name});
  } else {
    for (const config::RequestClass& named : traffic.classes) classes.push_back({named.name});
  }
  for (const config::RequestClass& named : traffic.classes) {
    const auto found = std::ranges::find(classes, named.name, &report::RequestClass::name);
    if (found != classes.end()) found->sla = sla_of(named);
  }
  return classes;
}

std::string describe_images(const config::Images& images, Tokens tokens) {
  return fmt::format("; {} image{} of {} x {} add{} {} tokens to each prompt", images.count,
                     images.count == 1 ? "" : "s", images.width, images.height,
                     images.count == 1 ? "s" : "", fmt::group_digits(tokens));
}

}  // namespace servecast::study
