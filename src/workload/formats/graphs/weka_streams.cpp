#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "workload/formats/graphs/weka_play.h"

namespace servecast::workload {
namespace {

/// After a pause longer than this, a prompt that keeps under half of the last starts a new agent.
constexpr double kLongPauseMs = 3600e3;
/// An opening request with no more output than this may be a side call, such as for a title.
constexpr Tokens kSideCallOutputTokens = 64;

using WekaRequest = WekaPlay::Request;

/// Whether the first of `members` has nothing to do with the others.
bool opens_with_side_call(const WekaPlay& play, std::span<const std::uint32_t> members) {
  const IdLists& lists = *play.lists;
  const WekaRequest& first = play.requests[members.front()];
  const auto others = members.subspan(1);
  const auto starts_alike = [&](std::uint32_t other) {
    return lists.common_prefix(first.ids, play.requests[other].ids) > 0;
  };
  if (others.empty() || lists.size(first.ids) == 0 || std::ranges::any_of(others, starts_alike))
    return false;
  if (first.output_tokens <= kSideCallOutputTokens) return true;
  std::vector<std::uint64_t> own;
  lists.copy(first.ids, 0, lists.size(first.ids), own);
  std::ranges::sort(own);
  std::vector<std::uint64_t> ids;
  IdLists::List previous = IdLists::kEmpty;
  return std::ranges::none_of(others, [&](std::uint32_t other) {
    const IdLists::List list = play.requests[other].ids;
    const std::int32_t seen = lists.common_prefix(std::exchange(previous, list), list);
    lists.copy(list, seen, lists.size(list), ids);
    return std::ranges::any_of(ids, [&](auto id) { return std::ranges::binary_search(own, id); });
  });
}

class StreamFinder {
 public:
  explicit StreamFinder(const WekaPlay& play) : play_(play), lists_(*play.lists), streams_(1) {}

  /// Requests come in order of time.
  void place(std::uint32_t index) {
    const WekaRequest& request = play_.requests[index];
    const bool has_ids = lists_.size(request.ids) > 0;
    const std::size_t stream =
        has_ids && streams_[0].tail != AgentGraph::kNone ? continue_or_fork(request) : 0;
    streams_[stream].requests.push_back(index);
    if (has_ids) streams_[stream].tail = index;
  }

  /// An agent that edits its context looks like a fork from a stream that then falls silent.
  void undo_false_forks() {
    // By label, which decides where the order matters, as in AISimulate.
    std::map<std::string_view, std::uint32_t> due;
    for (const auto& [source, forks] : forks_) due.emplace(play_.requests[source].label, source);
    while (!due.empty()) {
      const std::uint32_t source = due.extract(due.begin()).mapped();
      const auto owner = std::ranges::find(streams_, source, &Stream::tail);
      Stream* const edit = owner == streams_.end() ? nullptr : context_edit(*owner);
      if (!edit) continue;
      owner->requests.insert(owner->requests.end(), edit->requests.begin(), edit->requests.end());
      owner->tail = edit->tail;
      *edit = {};
      if (move_forks(source, owner->tail))
        due.emplace(play_.requests[owner->tail].label, owner->tail);
    }
  }

  std::vector<WekaStream> take() {
    std::vector<WekaStream> streams;
    for (Stream& stream : streams_)
      if (!stream.requests.empty()) streams.push_back({std::move(stream.requests), stream.source});
    return streams;
  }

 private:
  struct Stream {
    std::vector<std::uint32_t> requests{};   // none once it is joined to another
    std::uint32_t tail = AgentGraph::kNone;  // its last request with ids
    std::uint32_t source = AgentGraph::kNone;
    std::int32_t fork_depth = 0;  // ids in common with the source
  };

  std::size_t continue_or_fork(const WekaRequest& request) {
    std::size_t continued = 0;
    std::int32_t continued_size = 0;
    Stream fork;
    std::int32_t source_size = 0;
    for (std::size_t index = 0; index < streams_.size(); ++index) {
      const WekaRequest& tail = play_.requests[streams_[index].tail];
      const std::int32_t size = lists_.size(tail.ids);
      const std::int32_t common = lists_.common_prefix(tail.ids, request.ids);
      if (common == size && size > continued_size && tail.model == request.model &&
          tail.has_ended_by(request.start_ms))
        std::tie(continued, continued_size) = std::pair(index, size);
      if (common > 0 && std::pair(common, size) > std::pair(fork.fork_depth, source_size)) {
        fork = {.source = streams_[index].tail, .fork_depth = common};
        source_size = size;
      }
    }
    if (continued_size > 0) return continued;
    if (fork.source != AgentGraph::kNone) forks_[fork.source].push_back(streams_.size());
    streams_.push_back(std::move(fork));
    return streams_.size() - 1;
  }

  /// The fork that is really `owner` going on; null if none is.
  Stream* context_edit(const Stream& owner) {
    const WekaRequest& source = play_.requests[owner.tail];
    Stream* best = nullptr;
    for (const std::size_t index : forks_[owner.tail]) {
      Stream& fork = streams_[index];
      if (fork.requests.empty() || &fork == &owner) continue;
      const WekaRequest& first = play_.requests[fork.requests.front()];
      const bool is_new_task = first.start_ms - source.end_ms() > kLongPauseMs &&
                               2 * fork.fork_depth < lists_.size(source.ids);
      if (is_new_task || first.model != source.model || !source.has_ended_by(first.start_ms))
        continue;
      if (!best || fork.fork_depth > best->fork_depth ||
          (fork.fork_depth == best->fork_depth && &fork < best))
        best = &fork;
    }
    return best;
  }

  /// Lets the forks of `source` that could have come from `tail` do so. False if none could.
  bool move_forks(std::uint32_t source, std::uint32_t tail) {
    const WekaRequest& new_source = play_.requests[tail];
    bool has_moved = false;
    for (const std::size_t index : forks_[source]) {
      Stream& fork = streams_[index];
      if (fork.requests.empty()) continue;
      const WekaRequest& first = play_.requests[fork.requests.front()];
      const std::int32_t common = lists_.common_prefix(new_source.ids, first.ids);
      if (common == 0 || new_source.start_ms > first.start_ms + WekaPlay::kSlackMs) continue;
      fork.source = tail;
      fork.fork_depth = common;
      forks_[tail].push_back(index);
      has_moved = true;
    }
    return has_moved;
  }

  const WekaPlay& play_;
  const IdLists& lists_;
  std::vector<Stream> streams_;                              // oldest first
  std::map<std::uint32_t, std::vector<std::size_t>> forks_;  // by source
};

}  // namespace

std::vector<WekaStream> find_streams(const WekaPlay& play, std::vector<std::uint32_t> members) {
  const auto by_time = [&play](std::uint32_t index) {
    return std::pair(play.requests[index].start_ms, index);
  };
  std::ranges::sort(members, {}, by_time);
  const bool has_side_call = opens_with_side_call(play, members);
  StreamFinder finder(play);
  for (const std::uint32_t index : std::span(members).subspan(has_side_call ? 1 : 0))
    finder.place(index);
  finder.undo_false_forks();
  std::vector<WekaStream> streams = finder.take();
  if (has_side_call) streams.front().requests.push_back(members.front());
  std::ranges::sort(streams.front().requests, {}, by_time);
  return streams;
}

}  // namespace servecast::workload
