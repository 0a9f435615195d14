#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/utf8.h"
#include "workload/formats/formats.h"
#include "workload/formats/graphs/fields.h"
#include "workload/formats/graphs/graph_formats.h"
#include "workload/formats/graphs/weka_play.h"
#include "workload/formats/values.h"

namespace servecast::workload {
namespace {

/// Reads the JSON of one play.
class PlayParser {
 public:
  explicit PlayParser(TimeUnit unit) : unit_(unit) {}

  WekaPlay parse(std::string_view json, RowPlace place, const TraceFile& file) {
    WekaPlay lifted;
    lifted.place = place;
    lifted.lists->lift(json, rest_, play_storage_);
    unclaimed_lists_ = lifted.lists->count() - 1;
    read_rest(json, file, lifted);
    if (unclaimed_lists_ == 0) return lifted;
    // Some hash_ids are not a request's own, as in its metadata, and must stay as they were.
    WekaPlay whole;
    whole.place = place;
    rest_ = json;
    read_rest(json, file, whole);
    return whole;
  }

 private:
  void read_rest(std::string_view json, const TraceFile& file, WekaPlay& play) {
    io::check_depth(rest_);
    if (!play_storage_.parse(io::Verbatim{rest_})) {
      io::require_utf8(json, file.name(), play.place.line, Error::Kind::kRun);
      throw io::BadRow(io::why_unreadable(json));
    }
    const Fields fields(play_storage_.row(), "the play");
    play.id = fields.name("id");
    play.block_size = fields.length("block_size", 1);
    fields.choice("hash_id_scope", {"local"});
    each_entry(fields, outer_storage_, [&](const Fields& entry, std::uint32_t position) {
      if (entry.choice("type", {"n", "s", "subagent"}) == 2) {
        add_subagent(entry, position, play);
      } else {
        play.top_level.push_back(play.requests.size());
        add_request(entry, fmt::format("outer:{}", position), position, play);
      }
    });
    if (play.top_level.empty()) throw io::BadRow("the play has no requests");
  }

  template <typename Read>
  static void each_entry(const Fields& parent, io::NestedRow& storage, Read read) {
    for (std::uint32_t position = 0; const io::Cell& cell : parent.list("requests")) {
      try {
        read(Fields(cell, "it", storage), position);
      } catch (const io::BadRow& bad) {
        throw io::BadRow(fmt::format("requests[{}]: {}", position, bad.what()));
      }
      ++position;
    }
  }

  double time_ms(const Fields& entry, std::string_view key) const {
    return static_cast<double>(in_ms(entry.time(key), unit_));
  }

  void add_request(const Fields& entry, std::string label, std::uint32_t position, WekaPlay& play) {
    IdLists::List list = IdLists::kEmpty;
    if (entry.has(IdLists::kLiftedKey)) {
      list = whole_number("hash_ids", entry.cell(IdLists::kLiftedKey), 0, play.lists->count() - 1);
      --unclaimed_lists_;
    } else {
      entry.ids("hash_ids", ids_);
      list = play.lists->add(ids_);
    }
    play.requests.push_back({.label = std::move(label),
                             .position = position,
                             .start_ms = time_ms(entry, "t"),
                             .api_ms = entry.has("api_time") ? time_ms(entry, "api_time") : 0,
                             .input_tokens = entry.length("in", 1),
                             .output_tokens = entry.length("out", 0),
                             .ids = list,
                             .model = entry.name("model"),
                             .tags = entry.tags()});
  }

  void add_subagent(const Fields& marker, std::uint32_t position, WekaPlay& play) {
    if (play.top_level.empty())
      throw io::BadRow("the subagent comes before any request that could have started it");
    WekaPlay::Subagent subagent{
        .id = marker.name("agent_id"),
        .position = position,
        .caller = play.top_level.back(),
        .start_ms = time_ms(marker, "t"),
        .duration_ms = marker.optional_time("duration_ms"),
        .is_blocking = marker.choice("status", {"completed", "async_launched"}) == 0};
    each_entry(marker, inner_storage_, [&](const Fields& entry, std::uint32_t inner) {
      entry.choice("type", {"n", "s"});
      subagent.members.push_back(play.requests.size());
      add_request(entry, fmt::format("outer:{}:inner:{}", position, inner), position, play);
    });
    if (subagent.is_blocking && subagent.members.empty())
      throw io::BadRow("the subagent is completed but has no requests; remove it");
    play.subagents.push_back(std::move(subagent));
  }

  TimeUnit unit_;
  std::string rest_;
  std::int64_t unclaimed_lists_ = 0;  // lifted, and not yet met in a request
  io::NestedRow play_storage_;
  io::NestedRow outer_storage_;
  io::NestedRow inner_storage_;
  std::vector<std::uint64_t> ids_;
};

/// A subagent one of whose requests has a time before its own; null if there is none.
const WekaPlay::Subagent* counts_from_itself(const WekaPlay& play) {
  for (const WekaPlay::Subagent& subagent : play.subagents)
    for (const std::uint32_t index : subagent.members)
      if (play.requests[index].start_ms < subagent.start_ms - WekaPlay::kSlackMs) return &subagent;
  return nullptr;
}

class WekaReader final : public FormatReader {
 public:
  explicit WekaReader(Reading& reading)
      : reading_(reading),
        unit_(reading.options.time_unit.value_or(TimeUnit::kSeconds)),
        basis_(reading.options.nested_times),
        block_size_(reading),
        parser_(unit_),
        builder_(reading.bad_rows, reading.options.classes) {}

  void read(TraceFile& file) override {
    file.each_text(
        [&](std::string_view json, RowPlace place) { take(parser_.parse(json, place, file)); });
  }

  std::shared_ptr<const AgentGraph> finish() override {
    for (WekaPlay& play : undecided_) convert(play);
    const char* basis = basis_ == NestedTimes::kRelative ? "relative" : "absolute";
    reading_.notes.add_time_unit(name_of(unit_));
    note_missing_ids(without_ids_, requests_, "hash_ids", reading_);
    return hand_over(
        builder_.finish({.block_size = block_size_.get(),
                         .ids_are_per_play = true,
                         .input_format = "weka",
                         .source_format = "weka",
                         .nested_timestamp_basis = has_nested_times_ ? basis : "not_applicable"}),
        reading_);
  }

 private:
  void take(WekaPlay play) {
    block_size_.require(play.block_size, play.place);
    if (const WekaPlay::Subagent* subagent = counts_from_itself(play)) {
      if (basis_ == NestedTimes::kAbsolute)
        throw io::BadRow(fmt::format(
            "requests[{}]: a request is earlier than its subagent, so its time is not absolute; "
            "set traffic.source.nested_timestamp_basis to relative",
            subagent->position));
      basis_ = NestedTimes::kRelative;
    }
    play.ordinal = plays_++;
    const bool is_nested = play.requests.size() > play.top_level.size();
    has_nested_times_ = has_nested_times_ || is_nested;
    if (is_nested && basis_ == NestedTimes::kAuto)
      undecided_.push_back(std::move(play));
    else
      convert(play);
  }

  void convert(WekaPlay& play) {
    for (const WekaPlay::Subagent& subagent : play.subagents) {
      for (const std::uint32_t index : subagent.members) {
        double& start_ms = play.requests[index].start_ms;
        start_ms = basis_ == NestedTimes::kRelative ? start_ms + subagent.start_ms
                                                    : std::max(start_ms, subagent.start_ms);
      }
    }
    requests_ += std::ssize(play.requests);
    without_ids_ += std::ranges::count_if(play.requests, [&](const WekaPlay::Request& request) {
      return play.lists->size(request.ids) == 0 && request.input_tokens >= play.block_size;
    });
    add_play(play, builder_);
  }

  Reading& reading_;
  TimeUnit unit_;
  NestedTimes basis_;
  EmbeddedBlockSize block_size_;
  PlayParser parser_;
  GraphBuilder builder_;
  std::vector<WekaPlay> undecided_;  // a later play may yet show that times are relative
  std::uint64_t plays_ = 0;
  std::int64_t requests_ = 0;
  std::int64_t without_ids_ = 0;
  bool has_nested_times_ = false;
};

bool is_weka(const io::Row& first) {
  const io::Field* requests = first.find("requests");
  return requests != nullptr && requests->is_list &&
         (first.find("block_size") != nullptr || first.find("hash_id_scope") != nullptr);
}

}  // namespace

constexpr Format kWeka{TraceFormat::kWeka, is_weka, open_reader<WekaReader>};

}  // namespace servecast::workload
