#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "report/answer.h"
#include "report/figures.h"
#include "report/json_report.h"
#include "report/requests.h"

namespace servecast::report {
namespace {

using Json = nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

std::string report_text(const Prediction& prediction, const JsonOptions& options = {}) {
  std::string text;
  write_report(prediction, options, [&](std::string_view piece) { text += piece; });
  return text;
}

Json report(const Prediction& prediction, const JsonOptions& options = {}) {
  return Json::parse(report_text(prediction, options));
}

std::string rows_text(const Prediction& prediction) {
  std::string text;
  write_requests(prediction, [&](std::string_view piece) { text += piece; });
  return text;
}

TEST(Report, NothingCompletedIsInvalidWithNullMetrics) {
  const Json json = report(predict_from({rejected(0, 5000)}));
  EXPECT_EQ(json.at("prediction_status"), "invalid");
  EXPECT_EQ(json.at("rejected_requests"), 1);
  EXPECT_EQ(json.at("duration_ms"), 0.0);
  EXPECT_TRUE(json.at("mean_ttft_ms").is_null());
  EXPECT_TRUE(json.at("request_throughput_rps").is_null());
  EXPECT_THAT(json.at("diagnostic").get<std::string>(), HasSubstr("context_length=5011"));
}

TEST(Report, ACleanRunHasNoCautions) {
  const Json json = report(predict_from({served(0, 0)}));
  EXPECT_EQ(json.at("warnings"), Json::array());
  EXPECT_EQ(json.at("overloaded"), false);
  EXPECT_FALSE(json.contains("prediction_status"));
  EXPECT_FALSE(json.contains("intervals"));
}

TEST(Report, IntervalsScaleTheMeans) {
  Prediction prediction = predict_from({served(0, 0)});
  prediction.setup.trust.factors = {.ttft = {0.5, 2}, .tpot = {0.75, 1.5}};
  EXPECT_EQ(report(prediction).at("intervals"),
            Json::parse(R"({"mean_ttft_ms": [20, 80], "mean_tpot_ms": [7.5, 15]})"));
  EXPECT_THAT(answer(prediction), HasSubstr("20.0 ms to 80.0 ms"));
}

TEST(Report, StreamedRowsAreSortedAndIndentedLikeTheRest) {
  Prediction prediction = predict_from({served(0.5, 1.25), rejected(2, 5000), in_flight(3)});
  prediction.setup.warnings = {R"(a user's text with "per_request": null)"};
  const std::string text =
      report_text(prediction, {.per_request = true, .details = {.summary = true}});
  const Json json = Json::parse(text);
  EXPECT_EQ(text, json.dump(2) + "\n");
  EXPECT_EQ(json.at("per_request").size(), 2);
  EXPECT_EQ(json.at("details").at("sections").at("summary").at("metrics").at("per_request"),
            json.at("per_request"));
  EXPECT_EQ(rows_text(prediction),
            json.at("per_request")[0].dump() + "\n" + json.at("per_request")[1].dump() + "\n");
}

TEST(Report, DetailsWithNothingToShowAreSkippedWithAReason) {
  std::string line;
  write_summary_line(predict_from({served(0, 0)}),
                     {.details = {.memory = true, .time = true, .energy = true}},
                     [&](std::string_view piece) { line += piece; });
  EXPECT_EQ(line.find('\n'), line.size() - 1);
  const Json details = Json::parse(line).at("details");
  EXPECT_EQ(details.at("sections").size(), 1);
  EXPECT_EQ(details.at("sections").at("time").at("serving_metrics").at("mean_ttft_ms"), 40.0);
  EXPECT_TRUE(details.at("skipped").contains("memory"));
  EXPECT_TRUE(details.at("skipped").contains("energy"));
}

TEST(Rows, TimesKeepEveryNanosecond) {
  const Json row = Json::parse(rows_text(predict_from({served(0.000007, 86'400'000.010203)})));
  EXPECT_EQ(row.at("arrival_time_ms"), 0.000007);
  EXPECT_EQ(row.at("first_admit_ms"), 86'400'000.010203);
}

TEST(Rows, ARejectionGivesItsReason) {
  const Json row = Json::parse(rows_text(predict_from({rejected(0, 5000)})));
  EXPECT_EQ(row.at("rejection_reason"), "over_context_length");
  EXPECT_EQ(row.at("admission_count"), 0);
  EXPECT_TRUE(row.at("ttft_ms").is_null());
}

TEST(Rows, SessionNamesStayText) {
  Prediction prediction = predict_from({served(0, 0)});
  prediction.identity = [](std::uint32_t /*session*/, std::uint32_t /*turn*/) {
    return workload::Identity{"a\"b\n\\é"};
  };
  EXPECT_EQ(Json::parse(rows_text(prediction)).at("session_id"), "a\"b\n\\é");
}

TEST(Rows, PreemptionsAreNumberedByTimeAndFollowedByReadmissions) {
  Prediction prediction = predict_from({served(0, 0), served(0, 0)});
  prediction.record.setbacks = {{0, Setback::Kind::kPreemption, at_ms(70)},
                                {0, Setback::Kind::kReadmission, at_ms(80), 64},
                                {1, Setback::Kind::kPreemption, at_ms(50)},
                                {1, Setback::Kind::kReadmission, at_ms(90), 0}};
  const Json row = report(prediction, {.per_request = true}).at("per_request").at(0);
  EXPECT_EQ(row.at("pressure_record_ordinals"), Json::array({1}));
  EXPECT_EQ(row.at("readmission_count"), 1);
  EXPECT_EQ(row.at("admission_history").at(1), Json::parse(R"({
    "admission_ordinal": 1, "at_ms": 80, "is_readmission": true, "pool": "agg",
    "pool_admission_ordinal": 1, "reused_input_tokens": 64})"));
}

TEST(Rows, AHandOffFillsBothPoolsColumns) {
  Prediction prediction = predict_from({served(0, 5)});
  prediction.setup.roles = {{.kind = Role::Kind::kPrefill, .ranks_per_worker = 4},
                            {.kind = Role::Kind::kDecode}};
  prediction.record.handoffs = {{.source_held = at_ms(30),
                                 .decode_admission = at_ms(35),
                                 .prefill_worker = 1,
                                 .prefill_dp_rank = 2,
                                 .prefill_placed = true,
                                 .decode_placed = true,
                                 .decode_placed_first = true}};
  const Json row = Json::parse(rows_text(prediction));
  EXPECT_EQ(row.at("prefill_admit_ms"), 5);
  EXPECT_EQ(row.at("source_held_ms"), 30);
  EXPECT_EQ(row.at("prefill_worker_idx"), 6);
  EXPECT_EQ(row.at("admission_count"), 2);
  EXPECT_EQ(row.at("readmission_count"), 0);
  EXPECT_EQ(row.at("routing_history").at(0).at("pool"), "decode");
  EXPECT_EQ(row.at("routing_history").at(1).at("logical_worker_id"), 1);
}

TEST(Report, TypicalPassesHaveTheMeanPromptAndBatch) {
  Prediction prediction = predict_from(std::vector(12, served(0, 0)));
  for (int i = 0; i < 12; ++i) prediction.record.requests[i].worker = i % 3;
  Role& role = prediction.setup.roles.front();
  role.max_batched_tokens = 8192;
  role.explain_pass = [](const timing::PassLoad& load) {
    return std::vector<timing::PassTerm>{{"tokens", 1.0 * load.tokens()}, {"floor", 2}};
  };
  const Json json = report(prediction, {.details = {.time = true}});
  EXPECT_EQ(json.at("details").at("sections").at("time").at("typical_passes"), Json::parse(R"({
    "prefill": {"tokens": 300, "context_tokens": 0, "latency_ms": 302,
                "terms_ms": {"tokens": 300, "floor": 2}},
    "decode": {"tokens": 4, "context_tokens": 305, "latency_ms": 6,
               "terms_ms": {"tokens": 4, "floor": 2}}})"));
}

TEST(Answer, StartsWithTheVerdict) {
  EXPECT_THAT(answer(predict_from({served(0, 0), served(860, 860)})),
              StartsWith("Serves 2.00 requests/s on 6 GPUs: p99 TTFT 40.0 ms, p99 TPOT 10.0 ms."));
}

TEST(Answer, RejectionsComeFirstWithTheLengthNeeded) {
  const std::string text = answer(predict_from({served(0, 0), rejected(1, 9000), rejected(2, 50)}));
  EXPECT_THAT(text, StartsWith("2 of 3 requests rejected"));
  EXPECT_THAT(text, HasSubstr("engine.context_length=9011"));
}

TEST(Answer, OverloadIsTheVerdict) {
  EXPECT_THAT(answer(predict_from(queue_at_ten_a_second(evenly(1000, 50)))),
              StartsWith("Overloaded: sustains about 10.0 of 20.0 requests/s"));
}

TEST(Answer, SaysWhenTheTrafficEndsTooSoonToJudge) {
  const auto answer_at = [](double gap_ms) {
    std::vector<RequestRecord> requests;
    for (const double ms : evenly(100, gap_ms)) requests.push_back(served(ms, ms));
    return answer(predict_from(requests));
  };
  EXPECT_THAT(answer_at(2), HasSubstr("ends with 70 of 100 requests in flight"));
  EXPECT_THAT(answer_at(6), Not(HasSubstr("Short run")));
}

TEST(Answer, FitsOneHundredColumnsWhateverTheText) {
  Prediction prediction = predict_from({served(0, 9e11), rejected(1, kMaxRequestTokens)});
  prediction.setup.model = std::string(300, 'm');
  prediction.setup.trust.factors = {.ttft = {0.5, 2}, .tpot = {0.75, 1.5}};
  for (int i = 0; i < 100; ++i) prediction.setup.traffic += "€";
  const std::string text = answer(prediction, {.details = {true, true, true, true, true}});
  for (std::size_t start = 0; start < text.size(); start = text.find('\n', start) + 1)
    EXPECT_LE(text.find('\n', start) - start, 100) << text.substr(start, 100);
  EXPECT_NO_THROW(Json(text).dump()) << "a line ends inside a character";
}

TEST(Answer, HasColorOnlyWhenAsked) {
  const Prediction prediction = predict_from({served(0, 0)});
  EXPECT_THAT(answer(prediction), Not(HasSubstr("\033")));
  EXPECT_THAT(answer(prediction, {.color = true}), StartsWith("\033[1m"));
}

TEST(Figures, RoundingCarriesIntoTheNextUnit) {
  EXPECT_EQ(time_span(99.96), "100 ms");
  EXPECT_EQ(time_span(999.6), "1.00 s");
  EXPECT_EQ(rounded(1234567.8), "1,234,568");
  EXPECT_EQ(rounded(0.042), "0.0420");
}

TEST(Figures, AlmostAllIsNotShownAsAll) {
  EXPECT_EQ(percent(0.99999), "99.9%");
  EXPECT_EQ(percent(1), "100%");
}

}  // namespace
}  // namespace servecast::report
