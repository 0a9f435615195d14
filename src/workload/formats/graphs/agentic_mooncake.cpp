#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "base/error.h"
#include "workload/formats/formats.h"
#include "workload/formats/graphs/fields.h"
#include "workload/formats/graphs/graph_formats.h"
#include "workload/formats/table_reader.h"
#include "workload/formats/values.h"

namespace servecast::workload {
namespace {

constexpr std::string_view kGraphSchema = "dynamo.agentic_mooncake";
constexpr TableStyle kAgenticStyle{
    .doubts_time_unit = true, .reads_links = true, .only_session_id = true};

bool is_header(const io::Row& row) {
  const io::Field* schema = row.find("schema");
  return schema != nullptr && io::as_name(schema->value) == kGraphSchema &&
         row.find("request_id") == nullptr;
}

/// Reads both dialects: rows that name what they `wait_for`, and version 2, which has a header.
class AgenticMooncakeReader final : public FormatReader {
 public:
  explicit AgenticMooncakeReader(Reading& reading)
      : reading_(reading), block_size_(reading), options_(reading.options) {
    options_.format = TraceFormat::kAgenticMooncake;
    options_.start_times = StartTimes::kUnused;
  }

  void read(TraceFile& file) override {
    Reading as_mooncake{reading_.inputs,  options_,       reading_.bad_rows,
                        reading_.builder, reading_.notes, reading_.guessed_ms};
    std::optional<TableReader> table;
    delayed_roots_ = 0;
    has_header_ = false;
    file.each_row([&](const io::Row& row, RowPlace place) {
      if (is_header(row)) {
        read_header(Fields(row, "the header"), place);
        return;
      }
      if (!has_header_ && (row.find("dependencies") || row.find("not_before_ms")))
        throw io::BadRow("the row is of version 2, but the file does not start with its header");
      if (!table) table.emplace(kAgenticStyle, as_mooncake);
      if (const auto parsed = table->parse(row, place))
        read_request(row, table->columns(), *parsed);
    });
    if (table) table->finish(file);
    reading_.guessed_ms = as_mooncake.guessed_ms;
    if (delayed_roots_ > 0)
      file.warn(fmt::format(
          "delay and tool_wait_ms have no effect on a row without wait_for ({} in all), which is "
          "sent at its timestamp",
          delayed_roots_));
  }

  std::shared_ptr<const AgentGraph> finish() override {
    if (reading_.notes.time_unit.empty()) reading_.notes.add_time_unit("ms");
    // Roots keep their times, as in AISimulate, unless those are dates.
    const long double zero_ms = first_root_ms_ > kMaxRunMs / 10 ? first_root_ms_ : 0;
    std::vector<std::uint64_t> storage;
    origin_.block_size = block_size();
    GraphBuilder builder(reading_.bad_rows, options_.classes);
    for (auto& [row, turn, root_ms] : requests_) {
      const RowPlace place = row.place;
      if (root_ms) row.not_before_ms = static_cast<double>(*root_ms - zero_ms);
      const Tokens blocks = turn.has_block_ids ? ceil_div(turn.input_tokens, block_size()) : 0;
      const Tokens outputs = turn.has_output_ids ? turn.output_tokens : 0;
      const auto ids = reading_.builder.ids().read(turn.first_id, blocks + outputs, storage);
      try {
        builder.add(std::move(row), {ids.first(blocks), ids.last(outputs)});
      } catch (const io::BadRow& bad) {
        reading_.bad_rows.report(place, bad.what());
      }
    }
    return hand_over(builder.finish(std::move(origin_), "legacy-play:"), reading_);
  }

 private:
  struct Request {
    GraphRow row;
    Trace::Turn turn;
    std::optional<long double> root_ms{};  // the timestamp of a row that waits for nothing
  };

  Tokens block_size() const { return options_.block_size.value_or(TableStyle{}.block_size); }

  void read_header(const Fields& header, RowPlace place) try {
    whole_number("version", header.cell("version"), 2, 2);
    header.choice("hash_id_scope", {"local"});
    const Fields source = header.object("source", nested_);
    const bool is_first = block_size_.get() == 0;
    origin_.source_format = source.name("format");
    origin_.source_digest = is_first ? source.name("digest") : "";
    block_size_.require(header.length("block_size", 1), place);
    options_.block_size = block_size_.get();
    has_header_ = true;
    first_ordinal_ = ordinals_;
  } catch (const io::BadRow& bad) {
    // No row can be read without it.
    fail_run("{}: {}", reading_.bad_rows.where(place), bad.what());
  }

  void read_request(const io::Row& source, const TraceColumns& columns,
                    const TableReader::Parsed& parsed) {
    const Trace::Turn& turn = parsed.row.turn;
    Request request{{.request_id = "",
                     .session_id = parsed.session,
                     .input_tokens = turn.input_tokens,
                     .output_tokens = turn.output_tokens,
                     .place = parsed.row.place},
                    turn};
    GraphRow& row = request.row;
    for (const auto& [field, column] : columns.tags())
      column->read(field->name, field->value, row.tags);
    row.request_id = std::exchange(row.tags.request_id, "");
    if (row.request_id.empty()) throw io::BadRow("the row has no request_id; give each its own");
    check_id_count(turn, parsed.id_count);
    if (has_header_)
      read_version_2(Fields(source, "the row"), row);
    else
      read_waits(source, parsed.row, request);
    if (!requests_.empty() && requests_.front().row.play_id.empty() == has_header_)
      fail_run("{}: only some of the rows follow a header; replay the two kinds separately",
               reading_.bad_rows.where(row.place));
    requests_.push_back(std::move(request));
  }

  void check_id_count(const Trace::Turn& turn, std::int64_t id_count) const {
    const Tokens blocks = ceil_div(turn.input_tokens, block_size());
    if (id_count > blocks)
      throw io::BadRow(fmt::format(
          "it has {} hash_ids, but an input of {} is {} blocks of {} tokens; check {}block_size",
          id_count, turn.input_tokens, blocks, block_size(),
          has_header_ ? "the header's " : "traffic.source."));
  }

  void read_waits(const io::Row& source, const TraceRow& parsed, Request& request) {
    const Fields fields(source, "the row");
    if (fields.has("delay") && fields.has("delay_ms"))
      throw io::BadRow("the row has both delay and delay_ms; keep one");
    const io::Field* tool_wait = find_column(source, "tool_wait_ms");
    const double delay_ms =
        parsed.turn.delay_ms + (tool_wait ? fields.optional_time(tool_wait->name).value_or(0) : 0);
    const auto awaited = list_in(source, find_column(source, "wait_for"), ids_in_text_);
    for (const io::Cell& id : awaited)
      request.row.dependencies.push_back(
          {name_in("an id of wait_for", id), delay_ms, Trigger::kCompletion,
           awaited.size() > 1 ? Relation::kJoin : Relation::kSequence});
    if (awaited.empty() && delay_ms > 0) ++delayed_roots_;
    if (!awaited.empty() || !parsed.has_timestamp) return;
    if (parsed.timestamp_ms < 0)
      throw io::BadRow("the timestamp is negative, but must be 0 or more");
    request.root_ms = parsed.timestamp_ms;
    first_root_ms_ = std::min(first_root_ms_, parsed.timestamp_ms);
  }

  void read_version_2(const Fields& fields, GraphRow& row) {
    if (!fields.list("wait_for").empty())
      throw io::BadRow("wait_for is not part of version 2; write it as dependencies");
    row.play_id = fields.name("play_id");
    row.session_id = fields.name("session_id");
    row.model = fields.name("model");
    row.not_before_ms = fields.time("not_before_ms");
    row.recorded_api_ms = fields.optional_time("recorded_api_time_ms").value_or(0);
    for (const io::Cell& cell : fields.list("dependencies")) {
      const Fields edge(cell, "a dependency", nested_);
      row.dependencies.push_back(edge.dependency());
      row.dependencies.back().delay_ms = edge.time("delay_ms");
    }
    if (constexpr std::string_view kKey = "source_play_ordinal"; fields.has(kKey)) {
      row.play_ordinal = first_ordinal_ + whole_number(kKey, fields.cell(kKey), 0, INT32_MAX);
      ordinals_ = std::max(ordinals_, *row.play_ordinal + 1);
    }
  }

  Reading& reading_;
  EmbeddedBlockSize block_size_;
  TraceOptions options_;  // with which a row's Mooncake fields are read
  std::vector<io::Cell> ids_in_text_;
  io::NestedRow nested_;
  AgentGraph::Origin origin_{.input_format = "agentic_mooncake",
                             .source_format = "agentic_mooncake"};
  std::vector<Request> requests_;
  long double first_root_ms_ = std::numeric_limits<long double>::max();
  bool has_header_ = false;
  std::int64_t delayed_roots_ = 0;
  // Each file numbers its plays from 0.
  std::uint64_t first_ordinal_ = 0;
  std::uint64_t ordinals_ = 0;
};

bool is_agentic_mooncake(const io::Row& first) {
  return is_header(first) || has_columns(first, {"wait_for"}) ||
         has_columns(first, {"tool_wait_ms"}) || has_columns(first, {"play_id", "not_before_ms"});
}

}  // namespace

constexpr Format kAgenticMooncake{TraceFormat::kAgenticMooncake, is_agentic_mooncake,
                                  open_reader<AgenticMooncakeReader>};

}  // namespace servecast::workload
