#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <vector>

#include "report/html/request_lines.h"
#include "report/html/series.h"
#include "report/html/telemetry_lines.h"
#include "report/html/timeline.h"

namespace servecast::report::html {
namespace {

using ::testing::ElementsAre;
using ::testing::IsSupersetOf;

constexpr Bins kFourSeconds{.start_ms = 0, .width_ms = 1000, .count = 4};
constexpr std::nullopt_t kBlank = std::nullopt;

std::vector<std::optional<double>> values(const Line& line) {
  return {line.value(0), line.value(1), line.value(2), line.value(3)};
}

Request served(double arrival_ms, double ttft_ms, double end_ms, std::uint32_t conversation = 0,
               Tokens input = 100) {
  return {.arrival_ms = arrival_ms,
          .admitted_ms = arrival_ms,
          .first_token_ms = arrival_ms + ttft_ms,
          .last_token_ms = end_ms,
          .end_ms = end_ms,
          .conversation = conversation,
          .input = input,
          .output = 10,
          .status = "completed"};
}

TEST(HtmlLines, ARequestIsInFlightForItsShareOfEachBin) {
  Series series(kFourSeconds);
  Request unfinished{.arrival_ms = 3750, .input = 5, .status = "unfinished"};
  add_request_lines(std::vector{served(500, 10, 2500), unfinished}, series);
  EXPECT_THAT(values(series.rate("in_flight")), ElementsAre(0.5, 1, 0.5, 0.25));
  EXPECT_THAT(values(series.rate("completed")), ElementsAre(0, 0, 1, 0));
  EXPECT_THAT(values(series.mean("ttft.p99")), ElementsAre(10, kBlank, kBlank, kBlank));
}

TEST(HtmlLines, TheFootprintCountsEachConversationsLongestPrompt) {
  Series series(kFourSeconds);
  add_request_lines(std::vector{served(0, 1, 3000, 1, 100), served(1000, 1, 2000, 1, 300),
                                served(1000, 1, 4000, 2, 50)},
                    series);
  EXPECT_THAT(values(series.rate("footprint")), ElementsAre(100, 350, 150, 50));
}

TEST(HtmlLines, AThinBinBorrowsTheLastFiftyRequests) {
  std::vector<Request> requests(200, served(0, 900, 4000));
  requests.insert(requests.end(), 60, served(1000, 7, 4000));
  requests.insert(requests.end(), 2, served(2000, 40, 4000));
  Series series(kFourSeconds);
  add_request_lines(requests, series);
  EXPECT_THAT(values(series.mean("ttft.p50")), ElementsAre(900, 7, 7, kBlank));
  EXPECT_THAT(values(series.mean("ttft.p99")), ElementsAre(900, 7, 40, kBlank));
  EXPECT_THAT(values(series.mean("ttft.cumulative.p50")), ElementsAre(900, 900, 900, kBlank));
}

TEST(HtmlLines, SamplesAreWeightedByCapacityAndLeaveTheUnmeasuredBlank) {
  Series warmup(kFourSeconds);
  Series measured(kFourSeconds);
  add_sample(R"({"phase": "profile", "interval_start_ms": 0, "sampled_at_ms": 2000,
    "traffic": {"delivered_output_tokens": 60, "avg_accept_length": null},
    "decode_interval_metrics": {"native_prefix_cache_lookup": null},
    "decode_scheduler_metrics": [
      {"worker_id": 0, "total_blocks": 300, "physical_cache_usage": 1, "waiting_requests": 2},
      {"worker_id": 1, "total_blocks": 100, "physical_cache_usage": 0, "waiting_requests": 5}]})",
             warmup, measured);
  EXPECT_THAT(values(measured.mean("decode.kv_resident")), ElementsAre(0.75, 0.75, kBlank, kBlank));
  EXPECT_THAT(values(measured.mean("decode.waiting")), ElementsAre(7, 7, kBlank, kBlank));
  EXPECT_THAT(values(measured.mean("decode.1.waiting")), ElementsAre(5, 5, kBlank, kBlank));
  EXPECT_THAT(values(measured.rate("delivered")), ElementsAre(30, 30, 0, 0));
  EXPECT_EQ(measured.mean("decode.lookup_hits").value(0), kBlank);
  EXPECT_EQ(warmup.rate("delivered").value(0), 0);
}

TEST(HtmlTimeline, ThinningKeepsTheSlowestTheUnservedAndWholeConversations) {
  std::vector<Request> requests;
  requests.reserve(5000);
  for (int i = 0; i < 5000; ++i) requests.push_back(served(i, 5, i + 50, i / 5));
  requests[1234].first_token_ms += 40;
  requests[2345].last_token_ms += 999;
  requests[3456].status = "rejected";
  const std::vector<std::size_t> kept = thin(requests, 400);
  EXPECT_EQ(kept.size(), 400U);
  EXPECT_THAT(kept, IsSupersetOf({1234U, 2345U, 3456U}));

  std::map<std::uint32_t, int> turns;
  for (const std::size_t place : kept) ++turns[requests[place].conversation];
  std::vector<int> whole_by_quarter(4);
  for (const auto& [conversation, count] : turns) whole_by_quarter[conversation / 250] += count / 5;
  EXPECT_GE(std::ranges::min(whole_by_quarter), 15);
}

}  // namespace
}  // namespace servecast::report::html
