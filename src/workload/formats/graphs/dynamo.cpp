#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "base/spelling.h"
#include "workload/formats/formats.h"
#include "workload/formats/graphs/dynamo_capture.h"
#include "workload/formats/graphs/fields.h"
#include "workload/formats/graphs/graph_formats.h"

namespace servecast::workload {
namespace {

constexpr std::string_view kSchema = "dynamo.request.trace.v1";
constexpr std::string_view kOlderSchema = "dynamo.agent.trace.v1";
constexpr std::string_view kIdsKey = "input_sequence_hashes";

using Recorded = DynamoCapture::Request;

void read_times(const Fields& event, const Fields& fields, Recorded& request) {
  const double event_ms = event.time("event_time_unix_ms");
  const auto received_ms = fields.optional_time("request_received_ms");
  const auto total_ms = fields.optional_time("total_time_ms");
  const double rounded_ms = std::round(total_ms.value_or(0));
  request.start_ms = received_ms.value_or(event_ms - rounded_ms);
  request.end_ms = total_ms ? request.start_ms + rounded_ms : std::max(event_ms, request.start_ms);
}

void read_session(const Fields& context, Recorded& request) {
  // Older captures call a conversation a trajectory, and the whole run a session.
  const bool is_older = context.has("trajectory_id");
  request.row.session_id = context.name(is_older ? "trajectory_id" : "session_id");
  request.parent_session =
      context.optional_name(is_older ? "parent_trajectory_id" : "parent_session_id");
}

class DynamoReader final : public FormatReader {
 public:
  explicit DynamoReader(Reading& reading) : reading_(reading), block_size_(reading) {}

  void read(TraceFile& file) override {
    file.each_row([this](const io::Row& row, RowPlace place) {
      const Fields record(row, "the record");
      read_event(record.has("event") ? record.object("event", event_) : record, place);
    });
    warn_of_unused_unit("ms", reading_.options, file);
  }

  std::shared_ptr<const AgentGraph> finish() override {
    reading_.notes.add_time_unit("ms");
    note_missing_ids(std::ranges::count(capture_.requests, 0U, &Recorded::id_count),
                     std::ssize(capture_.requests), kIdsKey, reading_);
    if (capture_.requests.empty()) return nullptr;
    std::ranges::sort(capture_.requests, {}, [](const Recorded& request) {
      return std::tie(request.start_ms, request.end_ms, request.row.request_id);
    });
    if (!capture_.requests.front().row.session_id.empty()) return make_graph();
    make_trace();
    return nullptr;
  }

 private:
  void read_event(const Fields& event, RowPlace place) {
    event.choice("schema", {kSchema, kOlderSchema});
    const std::size_t type = event.choice(
        "event_type", {"request_end", "tool_end", "tool_error", "tool_start", "request_payload"});
    if (type == 0) read_request(event, place);
    if (type == 1 || type == 2) read_tool(event, place);
  }

  void read_request(const Fields& event, RowPlace place) {
    const Fields fields = event.object("request", body_);
    Recorded request{{.request_id = fields.name("request_id"),
                      .output_tokens = fields.length("output_tokens", 0),
                      .model = fields.optional_name("model"),
                      .tags = fields.tags(),
                      .place = place}};
    read_times(event, fields, request);
    if (event.has("agent_context")) read_session(event.object("agent_context", part_), request);
    ids_.clear();
    if (fields.has("replay"))
      read_replay(fields.object("replay", part_), request.row);
    else
      request.row.input_tokens = fields.length("input_tokens", 1);
    check_among_others(request.row);
    request.first_id = capture_.ids.size();
    request.id_count = ids_.size();
    capture_.ids.insert(capture_.ids.end(), ids_.begin(), ids_.end());
    capture_.requests.push_back(std::move(request));
  }

  void read_replay(const Fields& replay, GraphRow& row) {
    row.input_tokens = replay.length("input_length", 1);
    for (const io::Cell& cell : replay.list("dependencies"))
      row.dependencies.push_back(Fields(cell, "a dependency", item_).dependency());
    replay.ids(kIdsKey, ids_);
    if (ids_.empty()) return;
    const Tokens block_size = replay.length("trace_block_size", 1);
    const Tokens blocks = ceil_div(row.input_tokens, block_size);
    if (std::ssize(ids_) < blocks)
      throw io::BadRow(fmt::format("{} {} of {} tokens each do not cover an input of {}",
                                   ids_.size(), kIdsKey, block_size, row.input_tokens));
    block_size_.require(block_size, row.place);
    ids_.resize(blocks);
  }

  void check_among_others(const GraphRow& row) {
    const BadRows& places = reading_.bad_rows;
    const GraphRow& first = capture_.requests.empty() ? row : capture_.requests.front().row;
    if (row.session_id.empty() != first.session_id.empty())
      throw io::BadRow(fmt::format(
          "it has {} agent_context, unlike the request at {}; replay the two kinds separately",
          row.session_id.empty() ? "no" : "an", places.where(first.place)));
    if (row.session_id.empty() && !row.dependencies.empty())
      throw io::BadRow("it has dependencies, which need an agent_context");
    if (const auto [known, is_new] = places_.try_emplace(row.request_id, row.place); !is_new)
      throw io::BadRow(fmt::format("the request id '{}' is also at {}; ids must be unique",
                                   printable(row.request_id), places.where(known->second)));
  }

  void read_tool(const Fields& event, RowPlace place) {
    if (!event.has("tool")) return;
    const Fields tool = event.object("tool", body_);
    if (!tool.has("claude")) return;
    const Fields link = tool.object("claude", part_);
    link.choice("execution_mode", {"blocking", "background"});
    capture_.tool_calls.push_back({place, link.name("source_request_id"),
                                   link.optional_name("consumer_request_id"),
                                   link.optional_name("child_session_id")});
  }

  void make_trace() {
    TraceBuilder& builder = reading_.builder;
    if (block_size_.get() > 0) builder.set_block_size(block_size_.get());
    for (std::uint32_t number = 0; Recorded& request : capture_.requests) {
      GraphRow& row = request.row;
      row.tags.request_id = std::move(row.request_id);
      const auto ids = std::span(capture_.ids).subspan(request.first_id, request.id_count);
      TraceRow turn{.timestamp_ms = request.start_ms,
                    .turn = {.first_id = builder.ids().append(ids),
                             .input_tokens = row.input_tokens,
                             .output_tokens = row.output_tokens,
                             .has_block_ids = request.id_count > 0},
                    .place = {.number = ++number},
                    .has_timestamp = true};
      builder.tag(turn, std::move(row.tags));
      builder.add(turn, "");
    }
  }

  std::shared_ptr<const AgentGraph> make_graph() {
    const double first_ms = capture_.requests.front().start_ms;
    link_sessions(capture_, reading_.bad_rows);
    GraphBuilder builder(reading_.bad_rows, reading_.options.classes);
    for (Recorded& request : capture_.requests) {
      GraphRow& row = request.row;
      row.recorded_start_ms = request.start_ms - first_ms;
      row.recorded_api_ms = request.end_ms - request.start_ms;
      if (row.dependencies.empty()) row.not_before_ms = request.start_ms - first_ms;
      builder.add(std::move(row),
                  {std::span(capture_.ids).subspan(request.first_id, request.id_count)});
    }
    return hand_over(builder.finish({.block_size = std::max(block_size_.get(), 1),
                                     .input_format = "dynamo",
                                     .source_format = std::string(kSchema)},
                                    "dynamo-play:"),
                     reading_);
  }

  Reading& reading_;
  EmbeddedBlockSize block_size_;
  DynamoCapture capture_;
  std::unordered_map<std::string, RowPlace> places_;  // by request id
  std::vector<std::uint64_t> ids_;
  // One for each depth of a record.
  io::NestedRow event_;
  io::NestedRow body_;
  io::NestedRow part_;
  io::NestedRow item_;
};

bool has_dynamo_schema(const io::Row& record) {
  const io::Field* schema = record.find("schema");
  return schema != nullptr && record.find("event_type") != nullptr &&
         io::as_name(schema->value).value_or("").starts_with("dynamo.");
}

bool is_dynamo(const io::Row& first) {
  const io::Field* event = first.find("event");
  if (!event) return has_dynamo_schema(first);
  io::NestedRow wrapped;
  return wrapped.parse(event->value) && has_dynamo_schema(wrapped.row());
}

}  // namespace

constexpr Format kDynamo{TraceFormat::kDynamo, is_dynamo, open_reader<DynamoReader>};

}  // namespace servecast::workload
