// What a search says when a run does not end. A worker here serves ten requests a second.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "study/capacity/capacity.h"
#include "study/search/answer.h"
#include "study/search/recommend.h"

namespace servecast::study {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

constexpr std::string_view kFortyFiveASecond = R"(
engine:
  model: Qwen/Qwen3-8B
  hardware: h100
  backend: vllm
  workers:
    aggregated:
      timing: {type: fixed, prefill_ms: 100, decode_ms: 1}
      parallelism: {tensor: 1}
      scheduler: {max_sequences: 1, max_batched_tokens: 8192}
traffic:
  source: {input_tokens: 100, output_tokens: 1}
  load: {type: constant_rate, requests_per_second: 45}
  stop: {requests: 40}
evaluation: {slo: [p99_ttft<5s]}
)";

/// Four workers hold its 40 requests, and only five last.
config::Inputs short_traffic(const std::string& replicas, std::vector<std::string> overrides = {}) {
  overrides.push_back("engine.workers.aggregated.parallelism.replicas=" + replicas);
  return {.text = std::string(kFortyFiveASecond), .overrides = std::move(overrides)};
}

bool mentions(std::string_view job, std::string_view text) {
  return job.find(text) != std::string_view::npos;
}

bool is_longer_run(std::string_view job) { return !mentions(job, R"("times":1,)"); }

/// The answer to a job that `kind` of error ended.
std::string answer_of_failure(Error::Kind kind) {
  if (kind == Error::Kind::kInterrupted) throw Error(kind, "interrupted");
  const auto text_of = [](Outcome::Status status) {
    return R"("status":)" + std::to_string(static_cast<int>(status));
  };
  std::string answer = lost_job("it gave up");
  const std::string failed = text_of(Outcome::Status::kFailed);
  if (kind == Error::Kind::kResources)
    answer.replace(answer.find(failed), failed.size(), text_of(Outcome::Status::kOutOfMemory));
  return answer;
}

/// Runs jobs here, except that those which `is_hit` picks end in an error of `kind`.
RunnerOptions failing(Error::Kind kind, const std::function<bool(std::string_view)>& is_hit) {
  return {.remote = [kind, is_hit](std::span<const std::string> jobs, const Progress&) {
    Planner planner(std::nullopt);
    std::vector<std::string> answers;
    for (const std::string& job : jobs)
      answers.push_back(is_hit(job) ? answer_of_failure(kind) : serve_job(job, planner));
    return answers;
  }};
}

TEST(InterruptedSearch, WarnsOfALeaderThatHadNoLongerRun) {
  const Recommendation found = recommend(short_traffic("{choices: [4, 5]}"),
                                         failing(Error::Kind::kInterrupted, is_longer_run));
  ASSERT_TRUE(found.interrupted);
  EXPECT_EQ(found.best().gpus, 4);
  EXPECT_THAT(warnings(found), Contains(HasSubstr("no longer run")));
}

TEST(InterruptedSearch, PutsAFleetThatLastedBeforeACheaperOneThatMayNot) {
  const auto is_of_four = [](std::string_view job) {
    return is_longer_run(job) && mentions(job, "replicas: 4");
  };
  config::Inputs inputs = short_traffic("{choices: [4, 5]}", {"optimizer.parallelism=1"});
  // Five workers of the first branch come before four of the second.
  inputs.overrides.emplace_back("engine.hardware={choices: [h100, h200]}");
  const Recommendation found =
      recommend(inputs, failing(Error::Kind::kInterrupted, [&](std::string_view job) {
                  return is_of_four(job) && mentions(job, "h200");
                }));
  ASSERT_TRUE(found.interrupted);
  ASSERT_EQ(found.selected.size(), 2);
  EXPECT_EQ(found.best().gpus, 5);
  EXPECT_TRUE(found.candidates[found.selected.back()].is_unconfirmed);
  EXPECT_THAT(warnings(found), Contains(HasSubstr("Passed over")));
}

TEST(LackOfMemory, DoesNotConfirmALeader) {
  const Recommendation found = recommend(short_traffic("{choices: [4, 5]}"),
                                         failing(Error::Kind::kResources, is_longer_run));
  EXPECT_TRUE(found.lacked_memory);
  EXPECT_EQ(found.headroom_factor, std::nullopt);
  EXPECT_THAT(warnings(found), Contains(HasSubstr("longer run failed: it gave up")));
}

TEST(LackOfMemory, InAShortRunIsTold) {
  const Recommendation found =
      recommend(short_traffic("{range: {min: 1, max: 32, step: 1}}", {"traffic.stop.requests=500"}),
                failing(Error::Kind::kResources,
                        [](std::string_view job) { return mentions(job, R"("opening")"); }));
  EXPECT_TRUE(found.lacked_memory);
  EXPECT_THAT(warnings(found), Contains(HasSubstr("a better candidate may have been missed")));
}

TEST(LackOfMemory, IsNotACapacity) {
  const auto is_busy = [](std::string_view job) { return mentions(job, "per_second: 90"); };
  for (const auto& is_hit : std::vector<bool (*)(std::string_view)>{is_busy, is_longer_run}) {
    try {
      find_capacity(short_traffic("5"), failing(Error::Kind::kResources, is_hit));
      ADD_FAILURE() << "it found a capacity";
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), Error::Kind::kResources);
    }
  }
}

TEST(BrokenRun, LeavesTheHeadroomUnknown) {
  const auto is_of_more_load = [](std::string_view job) {
    return is_longer_run(job) && !mentions(job, "per_second: 45");
  };
  for (const Error::Kind kind : {Error::Kind::kResources, Error::Kind::kRun}) {
    const Recommendation found = recommend(short_traffic("5"), failing(kind, is_of_more_load));
    EXPECT_EQ(found.headroom_factor, std::nullopt);
    EXPECT_THAT(warnings(found), Contains(HasSubstr("The headroom is unknown")));
  }
}

TEST(BrokenRun, IsNotUnevenLatency) {
  const auto is_light = [](std::string_view job) { return mentions(job, "per_second: 12."); };
  const std::string json =
      capacity_json(find_capacity(short_traffic("5", {"evaluation.slo=[p99_ttft<101ms]"}),
                                  failing(Error::Kind::kRun, is_light)));
  EXPECT_THAT(json, HasSubstr("failed, so that load may hold too"));
  EXPECT_THAT(json, ::testing::Not(HasSubstr("does not rise evenly")));
}

}  // namespace
}  // namespace servecast::study
