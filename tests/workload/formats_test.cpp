#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "trace_texts.h"

namespace servecast::workload {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Sample {
  TraceFormat format;
  std::string text;
};

TEST(Formats, TheContentShowsTheFormatAndItsUnit) {
  const std::vector<Sample> samples{
      {TraceFormat::kAzure,
       "TIMESTAMP,ContextTokens,GeneratedTokens\r\n2023-11-16 23:59:59.7500000,640,55\r\n"
       "2023-11-17 00:00:01.2500000,1200,7"},
      {TraceFormat::kAzure,
       "TIMESTAMP,ContextTokens,GeneratedTokens\n2024-05-10 02:00:00+02:00,640,55\n"
       "2024-05-10 00:00:01.5+00:00,1200,7\n"},
      {TraceFormat::kVidur,
       "arrived_at,num_prefill_tokens,num_decode_tokens\n0.0,640,55\n1.5,1200,7\n"},
      {TraceFormat::kVidur,
       "arrived_at,num_prefill_tokens,num_decode_tokens\n1760000000000,640,55\n"
       "1760000001500,1200,7\n"},
      {TraceFormat::kBurstGpt,
       "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n"
       "77,GPT-4,640,55,695,API log\n78,GPT-4,0,0,0,API log\n78.5,ChatGPT,1200,7,1207,API log\n"},
      {TraceFormat::kTable, "timestamp,request_tokens,response_tokens\n0,640,55\n1500,1200,7\n"},
      {TraceFormat::kTable,
       "Export of Monday\n\nTime (s);Prompt Tokens;Completion Tokens\n0,25;640;55\n1,75;1200;7\n"},
      {TraceFormat::kTable, "ts_us\tisl\tosl\tnote\n0\t640\t55\t\"a\tb\"\n1500000\t1200\t7\t\n"},
      {TraceFormat::kTable,
       "@timestamp,usage.prompt_tokens,usage.completion_tokens\n"
       "2026-01-01T00:00:00Z,640,55\n2026-01-01T00:00:01.5Z,\"1,200\",7\n"},
      {TraceFormat::kTable,
       R"({"created":1760000001.5,"usage":{"prompt_tokens":1200,"completion_tokens":7}}
          {"created":1760000000,"usage":{"prompt_tokens":640,"completion_tokens":55}})"},
  };
  for (const auto& [format, text] : samples) {
    const LoadedTrace loaded = load(text);
    EXPECT_THAT(loaded.notes.formats, ElementsAre(format)) << text;
    EXPECT_THAT(replay(loaded), ElementsAre("0 640/55", "1500 1200/7")) << text;
    EXPECT_EQ(loaded.notes.span_ms, 1500) << text;
    EXPECT_EQ(replay(load(text, {.format = format})), replay(loaded)) << text;
  }
}

TEST(Formats, BurstGptCountsFailuresAndKeepsTheTimesOfTurns) {
  const LoadedTrace loaded = load(
      "Timestamp,Session ID,Elapsed time,Model,Request tokens,Response tokens,Log Type\n"
      "5.0,s,1,GPT-4,10,2,Conversation log\n6.0,,1,GPT-4,0,0,API log\n7.0,,1,GPT-4,30,0,API log\n"
      "8.0,s,1,GPT-4,20,2,Conversation log\n8.0,s,1,GPT-4,25,2,Conversation log\n");
  EXPECT_THAT(replay(loaded), ElementsAre("s@0 10/2", "2000 30/0", "s@3000 20/2", "s@3010 25/2"));
  EXPECT_THAT(loaded.notes.warnings, Contains(HasSubstr("left out 1 failed request")));
}

std::string bailian(int id, int parent, const std::string& seconds) {
  return R"({"chat_id":)" + std::to_string(id) + R"(,"parent_chat_id":)" + std::to_string(parent) +
         R"(,"timestamp":)" + seconds +
         R"(,"input_length":20,"output_length":3,"hash_ids":[5,6]})" + "\n";
}

TEST(Formats, BailianLinksTurnsEvenWithoutTheirOpening) {
  const LoadedTrace loaded = load(bailian(9, 4, "3") + bailian(4, -1, "1.5") + bailian(7, 2, "2") +
                                  bailian(8, 7, "4") + bailian(10, 9, "5"));
  EXPECT_EQ(loaded.notes.block_size, 16);
  EXPECT_THAT(replay(loaded), ElementsAre("chat_4@0 20/3", "chat_2@500 20/3", "chat_4@1500 20/3",
                                          "chat_2@2500 20/3", "chat_4@3500 20/3"));
}

TEST(Formats, BailianNamesADuplicateAndACycle) {
  EXPECT_THAT([] { load(bailian(1, -1, "0") + bailian(1, -1, "1")); },
              fails_with("t:2: chat_id 1 is used twice"));
  EXPECT_THAT([] { load(bailian(1, 2, "0") + bailian(2, 1, "1")); },
              fails_with("t:1: following parent_chat_id from chat_id 1 leads in a cycle"));
}

std::string aiperf(const std::string& start_ns, const std::string& more = "") {
  return R"({"metadata":{"x_correlation_id":"c","request_start_ns":)" + start_ns + more +
         R"(},"metrics":{"input_sequence_length":{"value":100,"unit":"tokens"},)"
         R"("output_sequence_length":{"value":20,"unit":"tokens"}},"error":null})"
         "\n";
}

TEST(Formats, AiperfKeepsNanosecondsAndLeavesOutErrors) {
  const std::string failed =
      R"({"metadata":{"request_start_ns":1762551534000000000},"metrics":null,"error":{"code":500}})"
      "\n";
  const LoadedTrace loaded =
      load(failed + aiperf("1762551534797067827") + aiperf("1762551534797067927"));
  EXPECT_NEAR(loaded.notes.span_ms, 1e-4, 1e-6);
  EXPECT_EQ(loaded.trace->sessions.size(), 2);
  EXPECT_THAT(loaded.notes.warnings, Contains(HasSubstr("left out 1 failed request")));
  const std::string chat = R"(,"conversation_id":"x")";
  EXPECT_THAT(replay(load(aiperf("3000000000", chat) + aiperf("1000000000", chat))),
              ElementsAre("c@0 100/20", "c@2000 100/20"));
}

TEST(Formats, AiperfIsKnownByAFirstRowThatLacksItsTime) {
  const std::string text = aiperf("null") + aiperf("3000000000");
  EXPECT_THAT([&] { load(text); }, fails_with("t:1: the row has no request_start_ns"));
  EXPECT_EQ(load(text, {.skip_bad_rows = true}).notes.requests, 1);
}

constexpr const char* kAppliedCompute =
    R"({"num_turns":2,"input_prompt_length":3000,"assistant_response_length":[80,60],)"
    R"("tool_call_output_length":[400,25],"tool_call_latency":[1.5,0.2],)"
    R"("final_assistant_response_length":300})";

TEST(Formats, AppliedComputeGrowsASessionFromEachRow) {
  const std::string name = "applied_compute_agentic_session_1@";
  EXPECT_THAT(replay(load(kAppliedCompute), Concurrency{1}),
              ElementsAre(name + "0 3000/80", name + "1510 3480/60", name + "1720 3565/300"));
  std::string uneven = kAppliedCompute;
  uneven.replace(uneven.find(",25"), 3, "");
  EXPECT_THAT([&] { load(uneven); }, fails_with("t:1: tool_call_output_length is [400]"));
}

TEST(Formats, ALogThatIsNewestFirstKeepsItsSessionsInOrder) {
  const std::string header = "time,session_id,input_length,output_length\n";
  EXPECT_EQ(replay(load(header + "900,a,30,1\n500,b,20,1\n100,a,10,1\n")),
            replay(load(header + "100,a,10,1\n500,b,20,1\n900,a,30,1\n")));
}

TEST(Formats, FilesOfDifferentFormatsMergeByTime) {
  const std::vector<io::Input> files{
      {"a",
       "TIMESTAMP,ContextTokens,GeneratedTokens\n2025-10-09 08:53:21,1,1\n"
       "2025-10-09 08:53:23,3,1\n"},
      {"b", R"({"created":1760000002,"prompt_tokens":2,"completion_tokens":1})"},
      {"c", ""}};
  const LoadedTrace loaded = read_trace(files, {});
  EXPECT_THAT(replay(loaded), ElementsAre("0 1/1", "1000 2/1", "2000 3/1"));
  EXPECT_EQ(loaded.notes.time_unit, "dates and s");
  EXPECT_THAT(loaded.notes.warnings, Contains("c: the file has no rows"));
}

TEST(Formats, IdsOfDifferentBlockSizesDoNotMerge) {
  const std::vector<io::Input> files{{"a", bailian(1, -1, "0")},
                                     {"b", R"({"timestamp":0,"output_length":1,"hash_ids":[5]})"}};
  EXPECT_THAT([&] { read_trace(files, {}); }, fails_with("stand for 16 tokens and for 512"));
}

TEST(Formats, AStatedFormatThatTheContentBeliesIsPointedOut) {
  const std::string text = bailian(1, -1, "0");
  EXPECT_THAT([&] { load(text, {.format = TraceFormat::kAzure}); },
              fails_with("the content is that of bailian"));
  EXPECT_THAT(load(text, {.format = TraceFormat::kMooncake}).notes.warnings,
              Contains(HasSubstr("the content is that of bailian")));
}

TEST(Formats, WhatIsNotReadIsSaid) {
  const auto warnings = [](const std::string& text, const TraceOptions& options = {}) {
    return load(text, options).notes.warnings;
  };
  EXPECT_THAT(warnings("time_s,isl,osl\n0,1,1\n", {.time_unit = TimeUnit::kMilliseconds}),
              Contains(HasSubstr("--time-unit has no effect")));
  EXPECT_THAT(warnings("time,isl,osl,NumImages\n0,1,1,2\n"),
              Contains(HasSubstr("NumImages is not read")));
  EXPECT_THAT(warnings(R"({"time":0,"usage":{"input_tokens":3,"output_tokens":1,)"
                       R"("cache_read_input_tokens":9000}})"),
              Contains(HasSubstr("cache_read_input_tokens is not read")));
}

TEST(Formats, IdsInACellOfCsvAreExact) {
  const auto trace = load("time,isl,osl,hash_ids\n0,600,1,\"[18000000000000000001, -1]\"\n").trace;
  EXPECT_THAT(ids_of(*trace), ElementsAre(18000000000000000001U, UINT64_MAX));
}

TEST(Formats, ADoubtfulCellOfCsvIsNamedWithItsLine) {
  const std::map<std::string, std::string> rows_by_cause{
      {"the row has 2 cells", "5,10"},
      {"the row has 5 cells", "5,1,200,1,x"},
      {"time is \"#DIV/0!\"", "#DIV/0!,10,1,"},
      {"isl is null", "5,,1,"},
      {"time is \"1,250\"", "\"1,250\",10,1,"},
      {"time is \"1.76E+12\"", "1.76E+12,10,1,"},
      {"time is \"01/02/2024 10:00:00\"", "01/02/2024 10:00:00,10,1,"},
      {"hash_ids holds 1.8E+19", "5,10,1,1.8E+19"}};
  for (const auto& [cause, row] : rows_by_cause) {
    const std::string text = "time,isl,osl,hash_ids\n0,10,1,7\n" + row + "\n# the end, at last";
    EXPECT_THAT([&] { load(text); }, fails_with("t:3: " + cause));
    EXPECT_EQ(load(text, {.skip_bad_rows = true}).notes.skipped_rows, 1) << cause;
  }
}

TEST(Formats, ASessionThatOpensWithADelayIsNamed) {
  EXPECT_THAT([] { load("time,delay,isl,osl,session\n0,,9,1,ada\n,40,9,1,Ada\n"); },
              fails_with("remove its delay, or correct its session_id, 'Ada'"));
}

TEST(Formats, WhatIsNoTraceIsRefusedWithItsColumns) {
  EXPECT_THAT([] { load("when,words\n1,2\n"); }, fails_with("the columns found are: when, words"));
  EXPECT_THAT([] { load(R"({"request_throughput":3,"mean_ttft_ms":40})"); },
              fails_with("a benchmark's results"));
  EXPECT_THAT(
      [] { load(R"({"request_throughput":{"avg":3},"output_sequence_length":{"avg":9}})"); },
      fails_with("a benchmark's results"));
}

TEST(Identity, ARowsTagsReachItsRequest) {
  const LoadedTrace loaded = load(
      "time,isl,osl,session_id,request_id,policy_class,strict_priority,dp_rank,prefill_dp_rank,"
      "metadata\n"
      "0,1,1, ann ,r1,gold,2,3,1,\"{\"\"a\"\": 1}\"\n"
      "1,1,1,\" \",,,,,,\n",
      {.classes = {{"bronze", -1}, {"gold", 5}}});
  PrefixTree tree;
  const auto workload = make_workload({loaded.trace, TraceTimestamps{}}, tree);
  const Request tagged = workload->take_arrival();
  EXPECT_TRUE(tagged.has_session);
  EXPECT_THAT(
      (std::vector<std::int64_t>{tagged.priority, tagged.strict_priority, tagged.policy_class,
                                 tagged.dp_rank, tagged.prefill_dp_rank}),
      ElementsAre(5, 2, 2, 3, 1));
  const Identity identity = workload->identity(tagged.session, 0);
  EXPECT_THAT(
      (Texts{identity.session, identity.request_id, identity.policy_class, identity.metadata}),
      ElementsAre("ann", "r1", "gold", R"({"a":1})"));
  const Request plain = workload->take_arrival();
  EXPECT_FALSE(plain.has_session);
  EXPECT_EQ(plain.dp_rank, kAnyRank);
  EXPECT_EQ(plain.policy_class, 0);
}

TEST(Identity, ALabelNeverEqualsAnAuthoredId) {
  const auto trace = load("time,isl,osl,session_id\n0,1,1,\n1,1,1,request_2\n").trace;
  EXPECT_EQ(trace->label(trace->sessions[0]), "request_2~");
  EXPECT_EQ(trace->label(trace->sessions[1]), "request_2");
}

}  // namespace
}  // namespace servecast::workload
