#include "combine/files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "io/output_folder.h"
#include "study/calibrate/calibration.h"
#include "study/hints/trie.h"
#include "support/dice.h"

namespace servecast::combine {
namespace {

using testing::Dice;

struct Call {
  int session = 0;
  int turn = 0;
  int at_ms = 0;
  int input = 0;
  int output = 0;
  std::vector<int> blocks{};
};

/// Conversations that grow by turns, from two opening prompts. They are listed one after another.
std::vector<Call> draw_calls(Dice& dice) {
  std::vector<Call> calls;
  int next_block = 100;
  for (int session = 0; session < 8; ++session) {
    const int opening = 10 * dice.between(1, 2);
    Call call{.session = session,
              .at_ms = 25 * session + dice.between(0, 20),
              .blocks = {opening, opening + 1}};
    for (const int turns = dice.between(2, 5); call.turn < turns; ++call.turn) {
      for (int more = dice.between(1, 3); more > 0; --more) call.blocks.push_back(next_block++);
      call.input = kTraceBlockSize * static_cast<int>(call.blocks.size());
      call.output = dice.one_of({1, 2, 5, 12, 30});
      calls.push_back(call);
      call.at_ms += dice.one_of({20, 60, 200, 1500});
    }
  }
  return calls;
}

std::string mooncake_row(const Call& call, Dice& dice) {
  std::string row =
      fmt::format(R"({{"timestamp": {}, "input_length": {}, "output_length": {}, "hash_ids": {})",
                  call.at_ms, call.input - dice.between(0, 9), call.output, call.blocks);
  if (call.session % 4 > 0) row += fmt::format(R"(, "session_id": "s{}")", call.session);
  if (call.session % 3 > 0)
    row += fmt::format(R"(, "policy_class": "{}")", call.session % 3 == 1 ? "chat" : "batch");
  for (const char* key : {"priority", "strict_priority", "dp_rank", "prefill_dp_rank"})
    if (dice.chance(0.2)) row += fmt::format(R"(, "{}": {})", key, dice.between(0, 2));
  if (dice.chance(0.2)) row += R"(, "cache_ttl_ms": 300)";
  if (dice.chance(0.7))
    row += fmt::format(
        R"(, "agent_hints": {{"prefix_id": "p{}", "total_requests": 5, "osl": {}, "iat": {}}})",
        call.session, call.output, dice.one_of({50, 250, 750}));
  return row + "}\n";
}

/// Two conversations make a play; the first spawns the second.
std::string agentic_row(const Call& call, Dice& dice) {
  std::string edge;
  if (call.turn > 0 || call.session % 2 == 1) {
    const bool is_spawn = call.turn == 0;
    edge = fmt::format(
        R"({{"request_id": "r{}-{}", "trigger": "{}", "relation": "{}", "delay_ms": {}}})",
        call.session - (is_spawn ? 1 : 0), is_spawn ? 0 : call.turn - 1,
        is_spawn ? "dispatch" : "completion", is_spawn ? "spawn" : "sequence",
        dice.one_of({0, 10, 400}));
  }
  return fmt::format(
      R"({{"request_id": "r{0}-{1}", "play_id": "p{2}", "session_id": "s{0}", "model": "m", )"
      R"("input_length": {3}, "output_length": {4}, "hash_ids": {5}, "not_before_ms": {6}, )"
      "\"dependencies\": [{7}]}}\n",
      call.session, call.turn, call.session / 2, call.input, call.output, call.blocks, call.at_ms,
      edge);
}

std::string dynamo_row(const Call& call, Dice& /*dice*/) {
  const std::string parent =
      call.session % 4 > 0 ? fmt::format(R"(, "parent_session_id": "s{}")", call.session / 4 * 4)
                           : "";
  return fmt::format(
      R"({{"schema": "dynamo.request.trace.v1", "event_type": "request_end", )"
      R"("event_time_unix_ms": {7}, "agent_context": {{"session_id": "s{0}"{2}}}, )"
      R"("request": {{"request_id": "r{0}-{1}", "model": "m", "request_received_ms": {6}, )"
      R"("total_time_ms": 10, "output_tokens": {4}, "replay": {{"trace_block_size": {8}, )"
      "\"input_length\": {3}, \"input_sequence_hashes\": {5}}}}}}}\n",
      call.session, call.turn, parent, call.input, call.output, call.blocks, call.at_ms,
      call.at_ms + 10, kTraceBlockSize);
}

std::string vidur_row(const Call& call, Dice& /*dice*/) {
  return fmt::format("{},{},{}\n", call.at_ms / 1000.0, call.input, call.output);
}

std::string applied_compute_row(const Call& call, Dice& /*dice*/) {
  if (call.turn > 0) return "";
  return fmt::format(
      R"({{"num_turns": 2, "input_prompt_length": {}, "assistant_response_length": [{}, 6], )"
      R"("tool_call_output_length": [40, 9], "tool_call_latency": [0.05, 0.2], )"
      "\"final_assistant_response_length\": 4}}\n",
      call.input, call.output);
}

/// The second conversation of each play is a subagent.
std::string weka_plays(const std::vector<Call>& calls) {
  std::string plays;
  for (int play = 0; 2 * play <= calls.back().session; ++play) {
    std::vector<std::string> own;
    std::vector<std::string> nested;
    int start_ms = 0;
    for (const Call& call : calls) {
      if (call.session / 2 != play) continue;
      if (call.session % 2 == 1 && call.turn == 0) start_ms = call.at_ms;
      (call.session % 2 == 0 ? own : nested)
          .push_back(fmt::format(R"({{"t": {}, "type": "n", "model": "m", "in": {}, "out": {}, )"
                                 R"("hash_ids": {}, "api_time": 0.01}})",
                                 call.at_ms / 1000.0, call.input, call.output, call.blocks));
    }
    own.insert(own.begin() + 1, fmt::format(R"({{"t": {}, "type": "subagent", "agent_id": "a", )"
                                            R"("status": "completed", "requests": [{}]}})",
                                            start_ms / 1000.0, fmt::join(nested, ", ")));
    plays += fmt::format(R"({{"id": "p{}", "block_size": {}, "hash_id_scope": "local", )"
                         "\"requests\": [{}]}}\n",
                         play, kTraceBlockSize, fmt::join(own, ", "));
  }
  return plays;
}

void write_traces(int number) {
  Dice dice(number);
  const std::vector<Call> calls = draw_calls(dice);
  const auto rows = [&](std::string (*row)(const Call&, Dice&)) {
    std::string text;
    for (const Call& call : calls) text += row(call, dice);
    return text;
  };
  const auto write = [&](std::string_view name, const std::string& text) {
    io::replace_file(fmt::format(fmt::runtime(name), number), text);
  };
  write("mooncake.{}.jsonl", rows(mooncake_row));
  write("mooncake.{}.torn.jsonl",
        rows(mooncake_row) + "{\"timestamp\": 9, \"output_length\": -1}\n");
  write("agentic_mooncake.{}.jsonl",
        fmt::format(R"({{"schema": "dynamo.agentic_mooncake", "version": 2, "block_size": {}, )"
                    R"("hash_id_scope": "local", "source": {{"format": "a", "digest": "1"}}}})"
                    "\n{}",
                    kTraceBlockSize, rows(agentic_row)));
  write("dynamo.{}.jsonl", rows(dynamo_row));
  write("vidur.{}.csv", "arrived_at,num_prefill_tokens,num_decode_tokens\n" + rows(vidur_row));
  write("applied_compute_agentic.{}.jsonl", rows(applied_compute_row));
  write("weka.{}.jsonl", weka_plays(calls));
}

void write_calibration(const std::string& name, const timing::Corrections& corrections) {
  const study::Calibration calibration{.corrections = corrections,
                                       .intervals = {{0.8, 1.2}, {0.9, 1.1}},
                                       .deployments = {{"another deployment", 50, 10}},
                                       .max_batched_tokens = {8192},
                                       .points = {{"a run", {200, 10, 4}, false, {40, 8}}}};
  io::replace_file(name, study::calibration_json(calibration, /*indented=*/false));
}

void write_host_profile(const std::string& name, double service_ms) {
  std::vector<std::string> rows;
  for (const char* encoding : {"png", "jpeg"})
    for (const char* front :
         {R"("python", "feature_transport": "shm")", R"("rust", "feature_transport": "shm")",
          R"("rust", "feature_transport": "inline")"})
      rows.push_back(fmt::format(
          R"({{"measured_for": {{"model": "Qwen/Qwen3-VL-2B-Instruct", "height": 64, "width": 64, )"
          R"("encoding": "{}", "frontend": {}}}, "stages": [{{"workers": 2, "service_ms": {}}}]}})",
          encoding, front, service_ms + rows.size()));
  io::replace_file(name, fmt::format(R"({{"rows": [{}]}})", fmt::join(rows, ", ")));
}

}  // namespace

void enter_folder_of_files() {
  namespace fs = std::filesystem;
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path() / "combine-files";
  fs::create_directories(folder);
  fs::current_path(folder);
  // The tables that are read by default, whatever the user has imported.
  setenv("SERVECAST_DATA", SERVECAST_TESTS_DIR "/combine", 1);
  fs::copy_file(SERVECAST_TESTS_DIR "/combine/slow.store", "slow.store",
                fs::copy_options::update_existing);
  for (int number = 1; number <= 3; ++number) write_traces(number);
  write_calibration("slower.json", {1.5, 0.1, 2, 1.3, -0.1, 2, 3, 0.2, 0.5});
  write_calibration("faster.json", {0.6, -0.2, 0.5, 0.7, 0.2, 0.5, 0.5, -0.2, 2});
  write_host_profile("host-profile.json", 2);
  write_host_profile("slow-host-profile.json", 15);
  study::write_trie(study::learn_trie({{.output_tokens = 9, .remaining = 1, .gap_ms = 40},
                                       {.output_tokens = 20, .start_ms = 40, .index = 2}}),
                    "agent", "hints.json");
}

}  // namespace servecast::combine
