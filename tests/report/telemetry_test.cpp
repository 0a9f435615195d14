#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <vector>

#include "report/random_agents.h"
#include "report/random_fleet.h"
#include "report/record_run.h"
#include "report/telemetry/sampler.h"
#include "report/telemetry/streams.h"
#include "report/trace/trace_writer.h"
#include "report/twins.h"
#include "support/naive_caches.h"
#include "support/naive_tier.h"

namespace servecast::report {
namespace {

using testing::RandomScenario;
using Status = TelemetryManifest::Status;

struct Totals {
  std::int64_t arrivals = 0;
  std::int64_t completions = 0;
  std::int64_t completed_tokens = 0;
  std::int64_t prefill_tokens = 0;
  std::int64_t admissions = 0;
  std::int64_t gpu_tokens = 0;
  std::int64_t host_tokens = 0;
  std::int64_t preemptions = 0;
  std::int64_t delivered_tokens = 0;
  double ttft_ms = 0;

  auto counts() const {
    return std::array{arrivals,   completions, completed_tokens, prefill_tokens,
                      admissions, gpu_tokens,  host_tokens,      preemptions};
  }

  void add(const TelemetrySample& sample) {
    const TrafficCounters& traffic = sample.traffic;
    arrivals += traffic.arrivals;
    completions += traffic.completions();
    completed_tokens += static_cast<std::int64_t>(traffic.output_tokens.sum);
    prefill_tokens += traffic.committed_prefill_tokens;
    admissions += traffic.first_admission.requests;
    gpu_tokens += traffic.first_admission.gpu_tokens;
    host_tokens += traffic.first_admission.host_tokens;
    preemptions += sample.prefill.preemptions + sample.serving.preemptions;
    delivered_tokens += traffic.delivered_tokens;
    ttft_ms += traffic.ttft_ms.sum;
  }

  void add(const RunRecord& record) {
    arrivals += std::ssize(record.requests);
    prefill_tokens += record.committed_prefill_tokens;
    preemptions += std::ranges::count(record.setbacks, Setback::Kind::kPreemption, &Setback::kind);
    for (workload::RequestId id = 0; id < record.requests.size(); ++id) {
      const RequestRecord& request = record.requests[id];
      admissions += request.first_admission != kNever ? 1 : 0;
      host_tokens += record.tiers_of(id).from_host;
      gpu_tokens += request.first_reuse - record.tiers_of(id).from_host;
      delivered_tokens += request.output_tokens;
      if (!request.completed()) continue;
      ++completions;
      completed_tokens += request.output_tokens;
      if (request.output_tokens > 0) ttft_ms += to_ms(request.first_token - request.arrival);
    }
  }
};

struct Captured {
  RunRecord record;
  TelemetryManifest manifest;
  Totals preparation;
  Totals profile;
  std::vector<std::string> samples;
  std::vector<std::string> passes;  // of the trace, without the numbers of their threads
};

void expect_sound(const TelemetrySample& sample, Time previous) {
  EXPECT_EQ(sample.start, previous);
  EXPECT_GE(sample.at, sample.start);
  EXPECT_GE(sample.traffic.delivered_tokens, 0);
  EXPECT_GE(sample.traffic.decodes, 0);
  EXPECT_GE(sample.traffic.first_admission.uncached_tokens(), 0);
  int shared = 0;
  for (const auto& [owner, blocks, block_bytes] : sample.survey.hosts) {
    shared += owner ? 0 : 1;
    EXPECT_LE(blocks.resident_blocks, blocks.used_blocks);
    EXPECT_LE(blocks.used_blocks, blocks.capacity_blocks);
  }
  EXPECT_LE(shared, 1);
}

std::vector<std::string> passes_of(std::string_view trace) {
  std::vector<std::string> passes;
  for (std::size_t at = 0; (at = trace.find(R"({"ph":"X")", at)) != std::string_view::npos;) {
    at = trace.find(R"("ts")", at);
    passes.emplace_back(trace.substr(at, trace.find('}', at) - at));
  }
  std::ranges::sort(passes);
  return passes;
}

Captured capture(const RandomScenario& scenario, double interval_ms) {
  Captured captured;
  const Sink to_samples = [&](std::string_view line) { captured.samples.emplace_back(line); };
  JsonStream json(to_samples);
  Time previous{};
  TelemetrySampler sampler(
      scenario.deployment, {}, interval_ms, [&](const TelemetrySample& sample) {
        expect_sound(sample, std::exchange(previous, sample.at));
        (sample.preparation ? captured.preparation : captured.profile).add(sample);
        write_sample(json, sample, scenario.deployment.serving.engine.backend);
        json.flush();
      });
  std::string text;
  const Sink to_trace = [&](std::string_view piece) { text += piece; };
  TraceWriter trace(scenario.deployment, to_trace);
  workload::PrefixTree tree;
  const auto clients = workload::make_workload(scenario.traffic, tree);
  captured.record = record_run(scenario.deployment, tree, *clients,
                               {.cap = scenario.cap, .observers = {&sampler, &trace}});
  trace.finish({});
  captured.passes = passes_of(text);
  captured.manifest = sampler.manifest();
  return captured;
}

void expect_identical(const Distribution& a, const Distribution& b) {
  EXPECT_EQ(std::tie(a.count, a.mean, a.std, a.min, a.max, a.percentiles),
            std::tie(b.count, b.mean, b.std, b.min, b.max, b.percentiles));
}

void expect_identical(const RunRecord& a, const RunRecord& b) {
  EXPECT_TRUE(std::tie(a.requests, a.handoffs, a.stages, a.setbacks, a.tier_reuse) ==
              std::tie(b.requests, b.handoffs, b.stages, b.setbacks, b.tier_reuse));
  EXPECT_EQ(a.committed_prefill_tokens, b.committed_prefill_tokens);
  EXPECT_EQ(a.end, b.end);
  expect_identical(a.itl_ms, b.itl_ms);
  expect_identical(a.user_throughput, b.user_throughput);
}

void expect_sums(const Totals& sampled, const RunRecord* record, bool capped) {
  Totals recorded;
  if (record) recorded.add(*record);
  EXPECT_EQ(sampled.counts(), recorded.counts());
  EXPECT_NEAR(sampled.ttft_ms, recorded.ttft_ms, 1e-6);
  // A record has no tokens for a request that a cap cut short.
  if (capped) {
    EXPECT_GE(sampled.delivered_tokens, recorded.completed_tokens);
  } else {
    EXPECT_EQ(sampled.delivered_tokens, recorded.delivered_tokens);
  }
}

void expect_same_lines(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  const auto [one, other] = std::ranges::mismatch(a, b);
  EXPECT_EQ(one == a.end() ? "" : *one, other == b.end() ? "" : *other);
}

Status check(RandomScenario scenario, std::uint64_t seed) {
  const double interval_ms = std::array{10.0, 17.3, 50.0, 1000.0}.at(seed % 4);
  const Captured fast = capture(scenario, interval_ms);
  expect_identical(fast.record, testing::run(scenario));
  const bool capped = fast.manifest.status == Status::kTimeLimited;
  expect_sums(fast.preparation, fast.record.warmup.get(), capped);
  expect_sums(fast.profile, &fast.record, capped);
  EXPECT_EQ(fast.manifest.samples, std::ssize(fast.samples));

  scenario.deployment.machinery = {false, testing::NaiveBlockPool::make,
                                   testing::NaiveRadixCache::make, testing::NaiveTier::make};
  const Captured plain = capture(scenario, interval_ms);
  expect_same_lines(fast.samples, plain.samples);
  expect_same_lines(fast.passes, plain.passes);
  return fast.manifest.status;
}

TEST(RandomScenarios, TelemetryChangesNothingAddsUpAndEqualsItsPlainTwin) {
  std::set<Status> seen;
  testing::for_each_seed(
      250, [&](std::uint64_t seed) { seen.insert(check(testing::draw_scenario(seed), seed)); });
  EXPECT_TRUE(seen.contains(Status::kTimeLimited));
}

TEST(RandomScenarios, TelemetryFollowsWarmupsAndCancellations) {
  std::set<Status> seen;
  testing::for_each_seed(250, [&](std::uint64_t seed) {
    seen.insert(check(testing::draw_agent_scenario(seed), seed));
  });
  EXPECT_EQ(seen.size(), 4) << "the scenarios no longer end in every way";
}

TEST(RandomScenarios, TelemetryFollowsWorkersThatComeAndGo) {
  testing::for_each_seed(150, [](std::uint64_t seed) {
    const RandomScenario scenario =
        seed % 3 == 0 ? testing::draw_agent_scenario(seed) : testing::draw_scenario(seed);
    check(testing::with_random_fleet(scenario, seed), seed);
  });
}

}  // namespace
}  // namespace servecast::report
