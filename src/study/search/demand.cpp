#include "study/search/demand.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "config/load.h"
#include "study/simulate.h"

namespace servecast::study::search {
namespace {

using config::SourceType;
using config::Value;

/// Enough of traffic that does not change.
constexpr std::int64_t kSampledSessions = 256;
/// Past this length attention takes about as long as the rest of a prefill.
constexpr double kAttentionTokens = 30'000;

config::Scenario on_endless_worker(const config::Scenario& scenario) {
  Value root = Value::map();
  for (const std::string_view key : {"engine.model", "engine.hardware", "traffic"})
    if (const Value* written = scenario.written.find_path(key)) root.set_path(key, *written);
  root.set_path("engine.rules", Value::of_text("native"));
  root.set_path("engine.context_length", Value::of_integer(kNoContextLimit));
  for (const auto& [key, value] : {std::pair{"timing.type", "fixed"},
                                   {"timing.prefill_ms", "10"},
                                   {"timing.decode_ms", "10"},
                                   {"scheduler.max_batched_tokens", "1000000000"},
                                   {"scheduler.max_sequences", "100000000"},
                                   {"kv_cache.block_size", "16"},
                                   {"kv_cache.capacity.type", "fixed"},
                                   {"kv_cache.capacity.blocks", "100000000000"}})
    root.set_path(config::Worker{}.key(key), config::plain_scalar(value));
  std::vector<config::IdleKey> idle;
  return config::read_candidate({std::move(root)}, idle);
}

void add_lengths(Demand& demand, const report::RunRecord& record) {
  double steps = 0;
  for (const report::RequestRecord& request : record.requests) {
    demand.prompts.push_back({request.prompt_tokens, request.first_reuse});
    demand.input_tokens += request.prompt_tokens;
    demand.output_tokens += request.requested_output;
    demand.reusable_tokens += request.first_reuse;
    const double own_steps = std::max(request.requested_output, 1);
    demand.context_tokens += own_steps * (request.prompt_tokens + (own_steps / 2));
    steps += own_steps;
  }
  demand.context_tokens /= steps;
  for (double* sum : {&demand.input_tokens, &demand.output_tokens, &demand.reusable_tokens})
    *sum /= record.requests.size();
  demand.output_tokens = std::max(demand.output_tokens, 1.0);
  std::ranges::stable_sort(demand.prompts, {}, [](const Demand::Prompt& prompt) {
    return (prompt.length - prompt.reusable) * (kAttentionTokens + prompt.length + prompt.reusable);
  });
}

void add_load(Demand& demand, const config::Traffic& traffic, const report::Prediction& run) {
  const config::Load& load = traffic.load;
  const std::vector<report::RequestRecord>& requests = run.record.requests;
  if (!run.setup.open_loop) {
    demand.slots = static_cast<double>(traffic.agents.lanes.value_or(load.concurrency));
    if (traffic.source.type != SourceType::kTrace) {
      const config::Session& session = traffic.source.session;
      if (traffic.stop.sessions) demand.think_ms = session.inter_turn_delay_ms;
      return;
    }
    // Slots stand empty towards the end, so only the first half tells.
    const std::size_t half = (requests.size() + 1) / 2;
    const double cycle_ms = demand.slots * to_ms(requests[half - 1].arrival) / half;
    demand.think_ms = std::max(0.0, cycle_ms - run.summary.e2e_latency_ms.mean);
  } else if (load.has_rate() && load.rate_schedule.empty()) {
    demand.per_second = traffic.stop.sessions
                            ? load.sessions_per_second * traffic.source.session.turns
                            : load.requests_per_second;
  } else {
    demand.per_second = 1000 * demand.requests / std::max(to_ms(requests.back().arrival), 1.0);
  }
}

}  // namespace

std::int64_t count_requests(const config::Traffic& traffic) {
  if (traffic.stop.sessions) return *traffic.stop.sessions * traffic.source.session.turns;
  return traffic.stop.requests.value_or(0);
}

Demand measure_demand(const config::Scenario& scenario, Runner& runner) {
  const Progress& progress = runner.options().progress;
  // So that the pilot and the candidates share one reading of the trace.
  runner.planner().trace(scenario, progress);
  config::Scenario pilot = on_endless_worker(scenario);
  config::Traffic& traffic = pilot.traffic;
  const std::int64_t count = count_requests(traffic);
  const bool is_unchanging = count > 0 && traffic.load.rate_schedule.empty();
  for (std::optional<std::int64_t>* sessions : {&traffic.stop.requests, &traffic.stop.sessions})
    if (is_unchanging && *sessions) *sessions = std::min(**sessions, kSampledSessions);

  const report::Prediction run =
      simulate(runner.planner().plan(pilot, progress), {.progress = progress});
  if (run.record.requests.empty()) fail_run("the traffic sends no request");
  Demand demand{
      .requests = static_cast<double>(count > 0 ? count : run.summary.requests),
      .is_steady = is_unchanging && traffic.source.type == SourceType::kSynthetic,
      .is_fixed = !traffic.stop.max_virtual_time_seconds && !traffic.agents.snapshot_seed};
  demand.grows_with_load = count > 0 && !scenario.given("traffic.stop.requests") &&
                           !scenario.given("traffic.stop.sessions");
  add_lengths(demand, run.record);
  add_load(demand, traffic, run);
  return demand;
}

}  // namespace servecast::study::search
