// Logs as people save them are read rightly, or the reader says what it doubts.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>

#include "trace_texts.h"

namespace servecast::workload {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

auto warns(const std::string& text) { return Contains(HasSubstr(text)); }
Texts warnings_of(const std::string& text) { return load(text).notes.warnings; }

TEST(SavedLogs, ALatencyIsNotTakenForTheArrival) {
  for (const std::string latency : {"time", "time_ms", "t", "request_time"}) {
    for (const std::string arrival : {"ts", "datetime", "created", "date", "logged_at"}) {
      const std::string header = std::string(latency).append(",").append(arrival) + ",isl,osl\n";
      for (const char* rows : {"900,1760000000,1,1\n30,1760000002,2,1\n",
                               "900,2026-01-01T00:00:00Z,1,1\n30,2026-01-01T00:00:02Z,2,1\n"})
        EXPECT_THAT(replay(load(header + rows)), ElementsAre("0 1/1", "2000 2/1")) << header;
    }
  }
  EXPECT_THAT(replay(load("date,time,isl,osl\n2026-01-01,0,1,1\n2026-01-01,2000,2,1\n")),
              ElementsAre("0 1/1", "2000 2/1"));
}

TEST(SavedLogs, ATimeThatMayBeALatencyIsDoubted) {
  EXPECT_THAT(warnings_of("time_ms,done,isl,osl\n900,2026-01-01T00:00:00Z,1,1\n"),
              warns("as done holds dates"));
  EXPECT_THAT(warnings_of("time_ms,isl,osl\n900,1,1\n30,1,1\n700,1,1\n90,1,1\n500,1,1\n"),
              warns("it is in no order"));
  EXPECT_THAT(warnings_of("time_ms,isl,osl\n900,1,1\n700,1,1\n500,1,1\n90,1,1\n30,1,1\n"),
              Not(warns("how long")));
}

TEST(SavedLogs, DatesWithoutMarksAreDates) {
  const std::map<std::string, std::string> minute_apart{
      {"20251231235930", "20260101000030"},
      {"202512312359", "202601010000"},
      {"20251231235930250", "20260101000030250"},
      {"20251231235930.25", "20260101000030.25"},
      {"20251231T235930Z", "20260101T010030+01:00"}};
  for (const auto& [first, second] : minute_apart) {
    std::string text = "timestamp,isl,osl\n";
    text.append(first).append(",1,1\n").append(second).append(",1,1\n");
    EXPECT_EQ(load(text).notes.span_ms, 60'000) << first;
  }
  const std::string json = R"({"timestamp":20251231235959,"input_length":1,"output_length":1}
                              {"timestamp":20260101000000,"input_length":1,"output_length":1})";
  EXPECT_EQ(load(json).notes.span_ms, 1000);
  EXPECT_EQ(load(json, {.time_unit = TimeUnit::kMicroseconds}).notes.time_unit, "us");
  EXPECT_THAT([] { load("timestamp,isl,osl\n01-02-24 10:00:00,1,1\n"); }, fails_with("or a date"));
}

TEST(SavedLogs, FractionsCastDoubtOnMilliseconds) {
  const std::string days = "timestamp,isl,osl\n45688.25,1,1\n45688.375,1,1\n";
  EXPECT_THAT(warnings_of(days), warns("--time-unit days"));
  EXPECT_EQ(load(days, {.time_unit = TimeUnit::kDays}).notes.span_ms, 3 * 3600e3);
  EXPECT_THAT(warnings_of("timestamp,isl,osl\n0.0,1,1\n95.5,1,1\n"), warns("--time-unit s"));
  const auto mooncake = [](const std::string& ms) {
    return R"({"timestamp":)" + ms + R"(,"input_length":1,"output_length":1})" + "\n";
  };
  EXPECT_THAT(warnings_of(mooncake("0") + mooncake("1.5")), warns("--time-unit s"));
  EXPECT_THAT(warnings_of(mooncake("0") + mooncake("95.5")), Not(warns("--time-unit")));
}

TEST(SavedLogs, ARowThatStartsWithAHashIsNoComment) {
  EXPECT_THAT(replay(load("id,time,isl,osl\n#1,0,1,1\n# a \"note, 2, 3, 4\n#2,5,2,1\n#end\n")),
              ElementsAre("0 1/1", "5 2/1"));
  EXPECT_THAT(replay(load("time,isl,osl\n#0,9,9\n1,1,1\n#2,9,9\n#version,2\n")),
              ElementsAre("0 1/1"));
  EXPECT_THAT([] { load("time,isl,osl\n0,1,1\n#####,1,1\n"); }, fails_with("t:3: time is"));
  EXPECT_THAT([] { load("id,time,isl,osl\n#1,0,1,1\n#2,5"); }, fails_with("t:3: the row has 2"));
}

std::string with_ids(const std::string& list) {
  return "time,isl,osl,hash_ids\n0,1000,1,\"" + list + "\"\n";
}

TEST(SavedLogs, AListInACellIsReadHoweverItWasWritten) {
  for (const char* list : {"[1, 2]", "[1.0,2.0]", "[1. 2.]", "[np.int64(1), np.uint64(2)]",
                           "array([1, 2])", "c(1, 2)", "{1,2}", "(1, 2,)", "1|2", "['1', '2']"})
    EXPECT_THAT(ids_of(*load(with_ids(list)).trace), ElementsAre(1, 2)) << list;
  EXPECT_EQ(ids_of(*load(with_ids("['a+b/c==', 'd, e']")).trace),
            ids_of(*load(R"({"time":0,"isl":1000,"osl":1,"hash_ids":["a+b/c==","d, e"]})").trace));
  for (const char* list : {"[1, 2", "[1, ..., 2]", "[1,,2]", "[[1], [2]]", "[1, None]",
                           "[1, 18000000000000000001.0]", "Decimal(1) Decimal(2)"})
    EXPECT_THAT([&] { load(with_ids(list)); }, fails_with("t:2: hash_ids")) << list;
}

TEST(SavedLogs, ConversationsAreSessionsExceptInMooncake) {
  EXPECT_THAT(replay(load("time,isl,osl,conversation_id\n0,1,1,a\n")), ElementsAre("a@0 1/1"));
  EXPECT_THAT(replay(load(R"({"time":0,"isl":1,"osl":1,"session":{"user":2}})")),
              ElementsAre("0 1/1"));
  const LoadedTrace mooncake =
      load(R"({"timestamp":0,"input_length":1,"output_length":1,"session":"a"})");
  EXPECT_THAT(replay(mooncake), ElementsAre("0 1/1"));
  EXPECT_THAT(mooncake.notes.warnings, warns("name it session_id"));
}

TEST(SavedLogs, WordsForPriorityAndRepeatedIdsArePointedOut) {
  EXPECT_THAT(warnings_of("time,isl,osl,priority\n0,1,1,high\n"), warns("priority holds words"));
  EXPECT_THAT(warnings_of("time,isl,osl,request_id\n0,1,1,a\n1,1,1,b\n2,1,1,a\n"),
              warns("t:4: the request_id 'a' was used before"));
}

}  // namespace
}  // namespace servecast::workload
