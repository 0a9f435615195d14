#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "workload/formats/graphs/weka_play.h"

namespace servecast::workload {
namespace {

using WekaRequest = WekaPlay::Request;

/// Turns the streams of one play into rows with dependencies.
class Conversion {
 public:
  // Simultaneous requests leave in order of their ids, so the ordinal is padded.
  explicit Conversion(const WekaPlay& play)
      : play_(play), prefix_(fmt::format("weka:{:08}:", play.ordinal)) {
    const double first_ms =
        std::ranges::min_element(play.requests, {}, &WekaRequest::start_ms)->start_ms;
    rows_.reserve(play.requests.size());
    for (const WekaRequest& request : play.requests)
      rows_.push_back({.request_id = prefix_ + "request:" + request.label,
                       .play_id = prefix_ + "play:" + play.id,
                       .input_tokens = request.input_tokens,
                       .output_tokens = request.output_tokens,
                       .not_before_ms = request.start_ms - first_ms,
                       .recorded_api_ms = request.api_ms,
                       .play_ordinal = play.ordinal,
                       .model = request.model,
                       .tags = request.tags,
                       .place = play.place});
  }

  std::vector<GraphRow> link() && {
    const std::vector<WekaStream> top_level = find_streams(play_, play_.top_level);
    link_streams(top_level, "root");
    for (const WekaPlay::Subagent& subagent : play_.subagents) {
      if (subagent.members.empty()) continue;
      std::vector<WekaStream> streams = find_streams(play_, subagent.members);
      streams.front().source = subagent.caller;
      link_streams(streams, fmt::format("subagent:{}:{}", subagent.position, subagent.id));
      const std::uint32_t resumed = resumed_after(subagent, top_level);
      if (resumed == AgentGraph::kNone) continue;
      for (const WekaStream& stream : streams)
        add_edge(stream.requests.back(), resumed, Trigger::kCompletion, Relation::kJoin);
    }
    const std::uint32_t root = top_level.front().requests.front();
    for (std::uint32_t index = 0; index < rows_.size(); ++index)
      if (index != root && rows_[index].dependencies.empty())
        add_edge(root, index, Trigger::kDispatch, Relation::kSpawn);
    return std::move(rows_);
  }

 private:
  const WekaRequest& request(std::uint32_t index) const { return play_.requests[index]; }

  /// Its delay is the recorded one.
  void add_edge(std::uint32_t from, std::uint32_t to, Trigger trigger, Relation relation) {
    const double trigger_ms =
        trigger == Trigger::kDispatch ? request(from).start_ms : request(from).end_ms();
    const double gap_ms = std::max(request(to).start_ms - trigger_ms, 0.0);
    rows_[to].dependencies.push_back({rows_[from].request_id,
                                      relation == Relation::kReplayBarrier ? 0 : gap_ms, trigger,
                                      relation});
  }

  void link_streams(std::span<const WekaStream> streams, std::string_view name) {
    for (std::size_t number = 0; number < streams.size(); ++number) {
      const auto& [requests, source] = streams[number];
      std::string session = fmt::format("{}session:{}", prefix_, name);
      if (number > 0) session += fmt::format(":worker:{}", number - 1);
      for (const std::uint32_t index : requests) rows_[index].session_id = session;
      for (std::size_t next = 1; next < requests.size(); ++next)
        add_edge(requests[next - 1], requests[next], Trigger::kCompletion, Relation::kSequence);
      if (source == AgentGraph::kNone) continue;
      const bool overlaps = !request(source).has_ended_by(request(requests.front()).start_ms);
      add_edge(source, requests.front(), overlaps ? Trigger::kDispatch : Trigger::kCompletion,
               Relation::kSpawn);
    }
    for (const WekaStream& stream : streams)
      for (const std::uint32_t index : stream.requests) add_barriers(index, stream, streams);
  }

  bool was_over_before(std::uint32_t earlier, double start_ms) const {
    return request(earlier).start_ms < start_ms && request(earlier).has_ended_by(start_ms);
  }

  /// The request of `stream` that ended last by `start_ms`, or `kNone`.
  std::uint32_t last_over(const WekaStream& stream, double start_ms) const {
    std::uint32_t last = AgentGraph::kNone;
    for (const std::uint32_t index : stream.requests) {
      if (request(index).start_ms >= start_ms) break;
      if (was_over_before(index, start_ms) &&
          (last == AgentGraph::kNone || request(index).end_ms() >= request(last).end_ms()))
        last = index;
    }
    return last;
  }

  /// Makes a request wait for what the other streams had finished when it was recorded.
  void add_barriers(std::uint32_t index, const WekaStream& own,
                    std::span<const WekaStream> streams) {
    awaited_.clear();
    double latest_start_ms = 0;
    for (const WekaStream& other : streams) {
      const std::uint32_t last =
          &other == &own ? AgentGraph::kNone : last_over(other, request(index).start_ms);
      if (last == AgentGraph::kNone) continue;
      awaited_.push_back(last);
      latest_start_ms = std::max(latest_start_ms, request(last).start_ms);
    }
    // The latest of them waits for those that were over before it.
    for (const std::uint32_t last : awaited_)
      if (!was_over_before(last, latest_start_ms))
        add_edge(last, index, Trigger::kCompletion, Relation::kReplayBarrier);
  }

  /// The caller's request that waits for `subagent`, or `kNone`.
  std::uint32_t resumed_after(const WekaPlay::Subagent& subagent,
                              std::span<const WekaStream> top_level) const {
    if (!subagent.is_blocking) return AgentGraph::kNone;
    double end_ms = 0;
    for (const std::uint32_t index : subagent.members)
      end_ms = std::max(end_ms, request(index).end_ms());
    if (subagent.duration_ms) end_ms = subagent.start_ms + *subagent.duration_ms;
    const auto caller = std::ranges::find_if(top_level, [&](const WekaStream& stream) {
      return std::ranges::count(stream.requests, subagent.caller) > 0;
    });
    std::uint32_t first = AgentGraph::kNone;
    for (const std::uint32_t index : caller->requests)
      if (request(index).position > subagent.position &&
          request(index).start_ms + WekaPlay::kSlackMs >= end_ms)
        first = std::min(first, index);
    return first;
  }

  const WekaPlay& play_;
  std::string prefix_;
  std::vector<GraphRow> rows_;  // by request
  std::vector<std::uint32_t> awaited_;
};

}  // namespace

void add_play(const WekaPlay& play, GraphBuilder& builder) {
  struct Added {
    std::uint32_t row = AgentGraph::kNone;
    std::int32_t blocks = 0;
  };
  const IdLists& lists = *play.lists;
  std::vector<Added> added(lists.count());
  std::vector<GraphRow> rows = Conversion(play).link();
  std::vector<std::uint64_t> ids;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const WekaRequest& request = play.requests[index];
    // An id says nothing of a partial block.
    const auto blocks = std::min(lists.size(request.ids), request.input_tokens / play.block_size);
    const IdLists::Overlap overlap = lists.base(request.ids);
    const Added base = added[overlap.list];
    const std::int32_t shared = std::min({overlap.count, base.blocks, blocks});
    lists.copy(request.ids, shared, blocks, ids);
    const GraphTokens tokens{.block_ids = ids, .base = base.row, .shared_blocks = shared};
    added[request.ids] = {builder.add(std::move(rows[index]), tokens), blocks};
  }
}

}  // namespace servecast::workload
