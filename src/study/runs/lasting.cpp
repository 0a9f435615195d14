#include "study/runs/lasting.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.h"
#include "report/figures.h"

namespace servecast::study {
namespace {

using workload::Trace;

/// An overload by a share x keeps x/2 of all requests in flight on average. So a run of this many
/// times those in flight hides no more than 2%.
constexpr double kLongEnough = 100;
constexpr double kVeryShort = 10;
constexpr double kFewestLasting = 4000;
constexpr double kAffordableLasting = 16'000;
constexpr double kMostTimes = 1000;
/// Odd, so that its multiples differ. Added to ids, it makes each copy's prompts new.
constexpr std::uint64_t kIdStride = 0x9E3779B97F4A7C15;

double mean_in_flight(const Metrics& metrics) {
  return metrics["request_throughput_rps"] * metrics["mean_e2e_latency_ms"] / 1000;
}

/// From its first session's start to that of a copy which keeps its rate.
double period_ms(const Trace& trace) {
  double last_start = 0;
  double last_turn = 0;
  for (const Trace::Session& session : trace.sessions) {
    double ms = session.start_ms;
    for (std::uint32_t turn = 1; turn < session.turn_count; ++turn) {
      const std::uint32_t index = session.first_turn + turn;
      const double own_time = trace.turn_times_ms.empty() ? 0 : trace.turn_times_ms[index];
      ms = own_time > 0 ? own_time : ms + trace.turns[index].delay_ms;
    }
    last_start = std::max(last_start, session.start_ms);
    last_turn = std::max(last_turn, ms);
  }
  if (last_start == 0 || last_turn > 2 * last_start)
    fail_run("the trace's sessions all start early, so it has no rate to repeat");
  const auto sessions = static_cast<double>(trace.sessions.size());
  return last_start * sessions / (sessions - 1);
}

Trace repeated(const Trace& trace, int times) {
  const double period = period_ms(trace);
  Trace all = trace;
  std::vector<std::uint64_t> storage;
  for (int copy = 1; copy < times; ++copy) {
    for (Trace::Session session : trace.sessions) {
      session.start_ms += copy * period;
      session.first_turn += all.turns.size();
      if (session.name != Trace::kAnonymous) session.name += all.names.size();
      all.sessions.push_back(session);
    }
    for (Trace::Turn turn : trace.turns) {
      const auto ids = trace.all_ids(turn, storage);
      for (std::uint64_t& id : ids) id += copy * kIdStride;
      turn.first_id = all.ids.append(ids);
      all.turns.push_back(turn);
    }
    for (const std::string& name : trace.names)
      all.names.push_back(fmt::format("{}#{}", name, copy));
    all.turn_tags.insert(all.turn_tags.end(), trace.turn_tags.begin(), trace.turn_tags.end());
    for (const double ms : trace.turn_times_ms)
      all.turn_times_ms.push_back(ms > 0 ? ms + (copy * period) : 0);
  }
  return all;
}

}  // namespace

bool needs_lasting(const config::Traffic& traffic, const Outcome& outcome) {
  if (traffic.load.type == config::LoadType::kConcurrency || traffic.agents.lanes) return false;
  return outcome.metrics["num_requests"] < kLongEnough * mean_in_flight(outcome.metrics);
}

Outcome run_lasting(Job job, const Outcome& outcome, Runner& runner) {
  if (!needs_lasting(job.scenario.traffic, outcome)) return {};
  const double requests = outcome.metrics["num_requests"];
  const double in_flight = mean_in_flight(outcome.metrics);
  const double most = std::max({4 * requests, kAffordableLasting, 2 * kVeryShort * in_flight});
  const double wanted = std::clamp(2 * kLongEnough * in_flight, kFewestLasting, most);
  job.times = static_cast<int>(std::min(std::ceil(wanted / requests), kMostTimes));
  job.timeout_seconds *= job.times;
  std::vector<Outcome> outcomes;
  runner.run({&job, 1}, outcomes);
  outcomes.front().summary = {};
  return std::move(outcomes.front());
}

void lengthen(Plan& plan, int times) {
  workload::Source& source = plan.traffic.source;
  if (plan.cap != kNever || !plan.traffic.rate_schedule.empty())
    fail_run("traffic with a time cap or a rate schedule is run only as it is");
  if (auto* requests = std::get_if<workload::SyntheticRequests>(&source)) {
    requests->count *= times;
  } else if (auto* sessions = std::get_if<workload::SyntheticSessions>(&source)) {
    sessions->count *= times;
  } else if (auto* trace = std::get_if<std::shared_ptr<const Trace>>(&source)) {
    // Hints are looked up by the sessions of the trace as it was.
    if (auto& rehint = plan.traffic.rehint)
      rehint = [plain = rehint, count = (*trace)->sessions.size()](workload::Request& request) {
        const std::uint32_t own = std::exchange(request.session, request.session % count);
        plain(request);
        request.session = own;
      };
    *trace = std::make_shared<const Trace>(repeated(**trace, times));
  } else {
    fail_run("a trace of agents is not repeated");
  }
}

std::string describe_lasting(const Outcome& lasting, const std::string& miss) {
  return fmt::format("if the load lasts for {} requests, {}",
                     report::grouped(std::llround(lasting.metrics["num_requests"])), miss);
}

bool broke_off(const Outcome& outcome) {
  using enum Outcome::Status;
  return outcome.status == kFailed || outcome.status == kTimedOut || outcome.status == kOutOfMemory;
}

std::string doubt_of(const Outcome& outcome, const Outcome& lasting) {
  if (broke_off(lasting))
    return fmt::format("Whether this load can last is unknown, as its longer run failed: {}.",
                       lasting.error);
  const double requests = outcome.metrics["num_requests"];
  if (lasting.error.empty() || requests >= kVeryShort * mean_in_flight(outcome.metrics)) return "";
  return fmt::format("The traffic ends too soon to tell whether this load can last, and {}.",
                     lasting.error);
}

}  // namespace servecast::study
