#include "workload/traffic.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "trace_texts.h"

namespace servecast::workload {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

LoadedTrace load_rows(const std::string& text, const TraceOptions& options = {.block_size = 16}) {
  return read_trace(std::vector<io::Input>{{"t.jsonl", text}}, options);
}

std::string row_at(const std::string& time, const std::string& more = "") {
  return R"({"input_length":8,"output_length":1,"hash_ids":[1],"timestamp":)" + time + more + "}\n";
}

Tokens shared_tokens(const PrefixTree& tree, Path one, Path other) {
  while (one.edge != other.edge) {
    Path& later = tree.start(one.edge) >= tree.start(other.edge) && one.edge != 0 ? one : other;
    later = {tree.parent(later.edge), tree.start(later.edge)};
  }
  return std::min(one.length, other.length);
}

/// Serves each request in 10 ms, the first with `first_status`. Gives them as
/// `LABEL@MS PROMPT/SHARED`, where SHARED is the most it has in common with an earlier one.
Texts serve(const Traffic& traffic, Status first_status = Status::kCompleted) {
  PrefixTree tree;
  const auto workload = make_workload(traffic, tree);
  std::multimap<Time, Request> running;
  std::vector<Path> cached;
  Texts log;
  while (!running.empty() || workload->next_arrival() != kNever) {
    if (!running.empty() && running.begin()->first <= workload->next_arrival()) {
      const auto [end, request] = *running.begin();
      running.erase(running.begin());
      const Status status = request.id == 0 ? first_status : Status::kCompleted;
      const Tokens generated = status == Status::kCompleted ? request.output_tokens : 0;
      workload->on_outcome({request.id, request.session, end, status, Reason::kNone, generated});
      continue;
    }
    const Request request = workload->take_arrival();
    Tokens shared = 0;
    for (const Path path : cached)
      shared = std::max(shared, shared_tokens(tree, path, request.tokens));
    cached.push_back(tree.prefix(request.tokens, request.tokens.length));
    running.emplace(request.arrival + from_ms(10), request);
    log.push_back(workload->identity(request.session, request.turn).session + "@" +
                  ::testing::PrintToString(to_ms(request.arrival)) + " " +
                  std::to_string(request.prompt_tokens) + "/" + std::to_string(shared));
  }
  for (const Path path : cached) tree.release(path.edge);
  EXPECT_EQ(tree.size(), 0);
  return log;
}

Texts serve_text(const std::string& text) {
  return serve({load_rows(text).trace, TraceTimestamps{}});
}

TEST(Synthetic, RequestsShareOnlyTheCachedPrefix) {
  EXPECT_THAT(serve({SyntheticRequests{100, 5, 33, 3}, ConstantRate{4}}),
              ElementsAre("session_0@0 100/0", "session_1@250 100/33", "session_2@500 100/33"));
}

TEST(Synthetic, ASessionGrowsAndKeepsItsSlotThroughThinkTime) {
  const SyntheticSessions chats{64, 3, 2, 0, 0, 16, 100, 3};
  EXPECT_THAT(serve({chats, Concurrency{2}}),
              ElementsAre("session_0@0 64/0", "session_1@0 64/0", "session_0@110 131/67",
                          "session_1@110 131/67", "session_2@120 64/0", "session_2@230 131/67"));
}

TEST(Synthetic, ASessionGoesOnAfterARejectionButNotAFailure) {
  const Traffic traffic{SyntheticSessions{64, 3, 2, 0, 0, 16, 0, 1}, Concurrency{1}};
  EXPECT_THAT(serve(traffic, Status::kRejected),
              ElementsAre("session_0@0 64/0", "session_0@10 128/64"));
  EXPECT_THAT(serve(traffic, Status::kFailed), ElementsAre("session_0@0 64/0"));
}

TEST(Synthetic, EachGroupSharesWholeEngineBlocks) {
  std::map<std::string, int> counts;
  for (const auto& line : serve({SyntheticSessions{100, 4, 2, 0.5, 3, 16, 0, 40}, Concurrency{1}}))
    ++counts[line.substr(line.find(' ') + 1)];
  EXPECT_EQ(counts, (std::map<std::string, int>{{"100/0", 3}, {"100/64", 37}, {"204/104", 40}}));
}

TEST(Synthetic, TrafficPastTheLimitsIsRefused) {
  EXPECT_THAT([] { serve({SyntheticSessions{.turns = 1'000'000}, Concurrency{}}); },
              fails_with("fewer turns"));
  const SyntheticRequests endless{.count = kMaxRequests + 1};
  EXPECT_THAT([&] { serve({endless, Concurrency{}}); }, fails_with("the most in one run"));
}

TEST(Loads, PoissonHasItsRateAndFollowsItsSeed) {
  const auto last_ms = [](std::uint64_t seed) {
    PrefixTree tree;
    auto workload = make_workload({SyntheticRequests{.count = 10'001}, Poisson{50, seed}}, tree);
    EXPECT_EQ(workload->next_arrival(), Time{});
    Time last;
    while (workload->next_arrival() != kNever) last = workload->take_arrival().arrival;
    workload.reset();
    EXPECT_EQ(tree.size(), 0);
    return to_ms(last);
  };
  EXPECT_NEAR(last_ms(1), 200'000, 8000);
  EXPECT_EQ(last_ms(1), last_ms(1));
  EXPECT_NE(last_ms(1), last_ms(2));
}

constexpr const char* kChat =
    R"({"timestamp":900,"session_id":"a","input_length":20,"output_length":4,"hash_ids":[1,2]}

{"created_time":500,"input_tokens":18,"output_tokens":2,"hash_ids":[1,7,8]}
{"timestamp":1000,"session_id":"a","input_length":40,"output_length":4,"hash_ids":[1,2,3]}
{"delay_ms":30,"session_id":"a","output_length":4,"hash_ids":[4]})";

TEST(Trace, LaterTurnsWaitForTheEndOfTheOneBefore) {
  EXPECT_THAT(serve_text(kChat),
              ElementsAre("request_3@0 18/0", "a@400 20/16", "a@510 40/20", "a@550 16/0"));
}

TEST(Trace, SpeedupDividesStartsAndDelays) {
  EXPECT_THAT(serve({load_rows(kChat).trace, TraceTimestamps{2}}),
              ElementsAre("request_3@0 18/0", "a@200 20/16", "a@260 40/20", "a@285 16/0"));
}

TEST(Trace, AClosedLoopFollowsFileOrder) {
  EXPECT_THAT(serve({load_rows(kChat).trace, Concurrency{1}}),
              ElementsAre("a@0 20/0", "a@110 40/20", "a@150 16/0", "request_3@160 18/16"));
}

TEST(Trace, DeltasAddToThePromptAndItsOutput) {
  const auto chat = [](const std::string& id, const std::string& output) {
    const std::string common = R"({"input_length":9,"output_length":2,"session_id":)" + id;
    return common + R"(,"timestamp":0,"hash_ids":[1],"output_token_ids":)" + output + "}\n" +
           common + ",\"hash_ids\":[2]}\n";
  };
  const auto trace = load_rows(chat("1", "[5,6]") + chat("2", "[5,6]") + chat("3", "null"),
                               {TraceFormat::kMooncakeDelta, 16});
  EXPECT_THAT(
      serve({trace.trace, Concurrency{1}}),
      ElementsAre("1@0 9/0", "1@10 20/11", "2@20 9/11", "2@30 20/20", "3@40 9/9", "3@50 20/11"));
}

TEST(Trace, SimultaneousRequestsLeaveInSessionOrder) {
  const std::string session = R"(,"session_id":"a")";
  EXPECT_THAT(serve_text(row_at("10") + row_at("0", session) + row_at("10") + row_at("0", session)),
              ElementsAre("a@0 8/0", "request_1@10 8/8", "a@10 8/8", "request_3@10 8/8"));
}

TEST(Trace, AnAuthoredIdNeverJoinsAGeneratedLabel) {
  EXPECT_EQ(
      load_rows(row_at("0") + row_at("1", R"(,"session_id":"request_1")")).trace->sessions.size(),
      2);
}

TEST(Trace, FilesMergeByTimeAndShareSessions) {
  const std::string session = R"(,"session_id":"a")";
  const std::vector<io::Input> files{{"late", row_at("300", session) + row_at("400")},
                                     {"early", row_at("100", session) + row_at("200")}};
  EXPECT_THAT(serve({read_trace(files, {}).trace, TraceTimestamps{}}),
              ElementsAre("a@0 8/0", "request_2@100 8/8", "a@210 8/8", "request_4@300 8/8"));
}

TEST(Trace, OtherSpellingsGiveTheSameRequests) {
  const std::string text =
      R"([{"Timestamp":"2025-01-31T23:59:59.9Z","prompt_tokens":"20","OutputLength":2.0,
           "hash_ids":["ab",-5],"session_id":7,"priority":-3},
          {"Timestamp":1738368000100,"prompt_tokens":2e1,"OutputLength":2,"hash_ids":["ab","-5"]}])";
  EXPECT_THAT(serve_text(text), ElementsAre("7@0 20/0", "request_2@200 20/20"));
  EXPECT_EQ(load_rows(text).trace->turns[0].priority, -3);
  EXPECT_EQ(describe(load_rows(text).notes),
            "2 requests over 200 ms, 10 a second; mooncake, times in dates; read Timestamp as "
            "timestamp, prompt_tokens as "
            "input_length, OutputLength as output_length");
}

TEST(Trace, AFieldsOwnNameBeatsAGuess) {
  const auto loaded = load_rows(row_at("0", R"(,"time":"noon")") + row_at("5", R"(,"time":9)"));
  EXPECT_EQ(loaded.notes.span_ms, 5);
  EXPECT_THAT(loaded.notes.mapping, IsEmpty());
}

TEST(Trace, LongHashesStayDistinct) {
  const auto trace =
      load_rows(R"({"timestamp":0,"output_length":1,"hash_ids":[18000000000000000001,)"
                R"(18000000000000000002,98000000000000000001,98000000000000000002]})");
  const auto ids = ids_of(*trace.trace);
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 4);
}

TEST(Trace, WithoutHashesNothingIsShared) {
  const std::string row = "{\"timestamp\":0,\"input_length\":50,\"output_length\":1}\n";
  EXPECT_THAT(serve_text(row + row), ElementsAre("request_1@0 50/0", "request_2@0 50/0"));
  EXPECT_THAT(load_rows(row).notes.warnings, ElementsAre(HasSubstr("reuse is unknown")));
}

TEST(Trace, AnImplausibleTimeUnitIsPointedOut) {
  const std::string seconds = row_at("1738368000") + row_at("1738368002.5");
  EXPECT_THAT(load_rows(seconds).notes.warnings, ElementsAre(HasSubstr("add --time-unit s ")));
  const TraceNotes stated = load_rows(seconds, {.time_unit = TimeUnit::kSeconds}).notes;
  EXPECT_EQ(stated.span_ms, 2500);
  EXPECT_THAT(stated.warnings, IsEmpty());
  std::string rushed;
  for (int i = 0; i < 20; ++i) rushed += row_at(std::to_string(i));
  EXPECT_THAT(load_rows(rushed).notes.warnings, ElementsAre(HasSubstr("add --time-unit s ")));
}

TEST(Trace, TooLargeABlockSizeIsPointedOut) {
  const std::string row =
      R"({"timestamp":0,"input_length":40,"output_length":1,"hash_ids":[1,2,3]})";
  EXPECT_THAT(load_rows(row, {}).notes.warnings,
              ElementsAre(HasSubstr("block_size is probably 16")));
  EXPECT_THAT(load_rows(row).notes.warnings, IsEmpty());
}

TEST(Trace, TheBlockSizeInUseIsNeverAdvised) {
  const auto warnings = [](const std::string& longest) {
    std::string rows;
    for (const std::string& length : {std::string("9"), std::string("9"), longest})
      rows +=
          R"({"timestamp":0,"output_length":1,"hash_ids":[1,2],"input_length":)" + length + "}\n";
    return load_rows(rows, {}).notes.warnings;
  };
  EXPECT_THAT(warnings("768"), ElementsAre(HasSubstr("block_size is probably 384")));
  EXPECT_THAT(warnings("1024"), IsEmpty());
}

TEST(Trace, OnlyAClosedLoopDoesWithoutTimestamps) {
  const std::string row = R"({"when":1,"input_length":5,"output_length":1})";
  EXPECT_THAT([&] { load_rows(row); }, fails_with("columns found are: when, input_length"));
  EXPECT_FALSE(load_rows(row, {.start_times = StartTimes::kUnused}).trace->has_timestamps);
  EXPECT_THAT([&] { load_rows(row_at("0") + row); }, fails_with("t.jsonl:2: the row starts"));
}

TEST(Trace, AnUnrecognizedLengthIsNotReplacedByItsBlocks) {
  EXPECT_THAT([] { load_rows(R"({"timestamp":0,"size":5,"output_length":1,"hash_ids":[1]})"); },
              fails_with("no row has an input_length; the columns found are: timestamp, size"));
}

TEST(Trace, ABadRowIsNamedOrCounted) {
  const std::string session = R"(,"session_id":"a")";
  const std::map<std::string, std::string> rows_by_cause{
      {"input_length is null", R"({"input_length":null,"output_length":1,"hash_ids":[1]})"},
      {"input_length is 2.5", R"({"input_length":2.5,"output_length":1})"},
      {"output_length is -1", R"({"input_length":2,"output_length":-1})"},
      {"the row has no output_length", R"({"input_length":2})"},
      {"1 hash_ids of 16 tokens", R"({"input_length":17,"output_length":1,"hash_ids":[1]})"},
      {"hash_ids holds 1.8e+19", R"({"output_length":1,"hash_ids":[1.8e19]})"},
      {"output_token_ids has 2 ids", row_at("9", R"(,"output_token_ids":[1,2])")},
      {"timestamp is \"soon\"", row_at("\"soon\"")},
      {"the row has timestamp twice", row_at("9", R"(,"timestamp":10)")},
      {"the first row of a session", row_at("9", R"(,"delay":5)")},
      {"this turn is earlier", row_at("1", session)},
      {"the row ends with a comma", row_at("9", ",")},
      {"lines end in CR alone", "{}\r{}"},
      {"the row does not end in }", R"({"input_length":2,"outp)"}};
  for (const auto& [cause, row] : rows_by_cause) {
    const std::string text = row_at("5", session) + row;
    EXPECT_THAT([&] { load_rows(text); }, fails_with("t.jsonl:2: " + cause));
    const TraceNotes notes = load_rows(text, {.block_size = 16, .skip_bad_rows = true}).notes;
    EXPECT_EQ(notes.requests, 1) << cause;
    EXPECT_THAT(notes.warnings, ElementsAre(HasSubstr("skipped 1 bad row")));
  }
}

TEST(Trace, ASessionCannotOutgrowTheTokenLimit) {
  const std::string row =
      "{\"timestamp\":0,\"session_id\":1,\"input_length\":60000000,\"output_length\":1}\n";
  EXPECT_THAT([&] { load_rows(row + row, {TraceFormat::kMooncakeDelta}); },
              fails_with("grows past"));
}

TEST(Trace, MustHaveAGoodRow) {
  EXPECT_THAT([] { load_rows("\n"); }, fails_with("t.jsonl: the trace is empty"));
  EXPECT_THAT([] { load_rows("{a,b\n", {.skip_bad_rows = true}); }, fails_with("every row is bad"));
}

}  // namespace
}  // namespace servecast::workload
