// Applied Compute's agent workloads: a row is a whole session, as lengths and tool latencies.

#include <fmt/format.h>

#include <vector>

#include "workload/formats/formats.h"
#include "workload/formats/values.h"

namespace servecast::workload {
namespace {

constexpr Tokens kBlockSize = 512;

Tokens length(std::string_view name, const io::Cell& cell, Tokens least) {
  return static_cast<Tokens>(whole_number(name, cell, least, kMaxRequestTokens));
}

Tokens length(const io::Row& row, std::string_view name, Tokens least) {
  return length(name, required(row, name).value, least);
}

std::vector<io::Cell> per_turn(const io::Row& row, std::string_view name, std::size_t turns) {
  const io::Field& field = required(row, name);
  std::vector<io::Cell> storage;
  const auto items = list_in(row, &field, storage);
  if (items.size() != turns)
    refuse(name, field.value, fmt::format("a list of num_turns = {} numbers", turns));
  return {items.begin(), items.end()};
}

class AppliedComputeReader final : public FormatReader {
 public:
  explicit AppliedComputeReader(Reading& reading)
      : reading_(reading),
        block_size_(reading.options.block_size.value_or(kBlockSize)),
        unit_(reading.options.time_unit.value_or(TimeUnit::kSeconds)) {
    reading.notes.add_time_unit(name_of(unit_));
    reading.builder.set_block_size(block_size_);
    reading.builder.expect_no_start_times();
  }

  void read(TraceFile& file) override {
    const std::int64_t rows_before = last_number_;
    file.each_row([&](const io::Row& row, RowPlace place) {
      last_number_ = rows_before + place.number;
      add_session(turns_of(row), place);
    });
  }

 private:
  std::vector<Trace::Turn> turns_of(const io::Row& row) const {
    const std::size_t count = length(row, "num_turns", 0);
    const auto responses = per_turn(row, "assistant_response_length", count);
    const auto results = per_turn(row, "tool_call_output_length", count);
    const auto latencies = per_turn(row, "tool_call_latency", count);
    std::vector<Trace::Turn> turns{{.input_tokens = length(row, "input_prompt_length", 1)}};
    for (std::size_t i = 0; i < count; ++i) {
      turns[i].output_tokens = length("assistant_response_length", responses[i], 0);
      const Tokens prompt = turns[i].input_tokens + turns[i].output_tokens +
                            length("tool_call_output_length", results[i], 0);
      if (prompt > kMaxRequestTokens)
        throw io::BadRow(fmt::format("the session's prompt grows past the limit of {} tokens",
                                     kMaxRequestTokens));
      const long double latency = io::as_number(latencies[i]).value_or(-1);
      if (latency < 0) refuse("tool_call_latency", latencies[i], "0 or more seconds");
      turns.push_back(
          {.delay_ms = static_cast<double>(in_ms(latency, unit_)), .input_tokens = prompt});
    }
    turns.back().output_tokens = length(row, "final_assistant_response_length", 0);
    return turns;
  }

  // Each prompt is a prefix of the last, and of no other session's.
  void add_session(const std::vector<Trace::Turn>& turns, RowPlace place) {
    const PackedIds::Place first_id = reading_.builder.ids().append(
        std::vector<std::uint64_t>(ceil_div(turns.back().input_tokens, block_size_), last_number_));
    const std::string name = fmt::format("applied_compute_agentic_session_{}", last_number_);
    for (Trace::Turn turn : turns) {
      turn.first_id = first_id;
      turn.has_block_ids = true;
      reading_.builder.add({.turn = turn, .place = place, .has_delay = true}, name);
    }
  }

  Reading& reading_;
  Tokens block_size_;
  TimeUnit unit_;
  std::int64_t last_number_ = 0;  // of a row, counted on through the files
};

}  // namespace

constexpr Format kAppliedCompute{TraceFormat::kAppliedCompute,
                                 [](const io::Row& first) {
                                   return first.find("input_prompt_length") != nullptr &&
                                          first.find("num_turns") != nullptr;
                                 },
                                 open_reader<AppliedComputeReader>};

}  // namespace servecast::workload
