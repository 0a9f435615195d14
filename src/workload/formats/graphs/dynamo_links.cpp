#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/spelling.h"
#include "workload/formats/graphs/dynamo_capture.h"

namespace servecast::workload {
namespace {

using Recorded = DynamoCapture::Request;
using ToolCall = DynamoCapture::ToolCall;

class Linker {
 public:
  Linker(DynamoCapture& capture, BadRows& bad_rows) : capture_(capture), bad_rows_(bad_rows) {
    for (Recorded& request : capture.requests) by_id_.emplace(request.row.request_id, &request);
  }

  /// Returns the requests that it reported.
  std::set<const Recorded*> link() && {
    for (Recorded& request : capture_.requests) {
      const std::string fault = join_session(request);
      if (!fault.empty()) drop(request, fault);
    }
    for (const ToolCall& call : capture_.tool_calls) {
      const std::string fault = note_call(call);
      if (!fault.empty()) bad_rows_.report(call.place, fault);
    }
    for (const auto& [name, session] : sessions_) link_to_parent(name, session);
    return std::move(dropped_);
  }

 private:
  struct Session {
    std::vector<Recorded*> requests;  // in order of time; none overlap
    std::string_view parent;
    const ToolCall* call = nullptr;  // that started it
  };

  void drop(const Recorded& request, std::string_view cause) {
    bad_rows_.report(request.row.place, cause);
    dropped_.insert(&request);
  }

  Recorded* find(const std::string& id) const {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? nullptr : found->second;
  }

  static double gap_ms(const Recorded& from, const Recorded& to, Trigger trigger) {
    return std::max(to.start_ms - (trigger == Trigger::kDispatch ? from.start_ms : from.end_ms),
                    0.0);
  }

  static void add_edge(const Recorded& from, Recorded& to, Trigger trigger, Relation relation) {
    const auto is_same = [&](const GraphRow::Dependency& edge) {
      return edge.request_id == from.row.request_id && edge.trigger == trigger;
    };
    if (std::ranges::none_of(to.row.dependencies, is_same))
      to.row.dependencies.push_back(
          {from.row.request_id, gap_ms(from, to, trigger), trigger, relation});
  }

  // These two return what is wrong, if anything is.
  std::string join_session(Recorded& request) {
    for (GraphRow::Dependency& edge : request.row.dependencies) {
      const Recorded* awaited = find(edge.request_id);
      if (!awaited) continue;  // the builder reports it
      if (awaited->start_ms > request.start_ms)
        return fmt::format("it waits for '{}', which started later", printable(edge.request_id));
      edge.delay_ms = gap_ms(*awaited, request, edge.trigger);
      linked_.insert(pair_of(awaited->row.session_id, request.row.session_id));
    }
    Session& session = sessions_[request.row.session_id];
    if (!request.parent_session.empty()) {
      if (request.parent_session == request.row.session_id)
        return fmt::format("the session '{}' is its own parent", printable(request.parent_session));
      if (!session.parent.empty() && session.parent != request.parent_session)
        return fmt::format("its session has two parents, '{}' and '{}'", printable(session.parent),
                           printable(request.parent_session));
      session.parent = request.parent_session;
    }
    if (!session.requests.empty()) {
      const Recorded& previous = *session.requests.back();
      if (previous.end_ms > request.start_ms)
        return fmt::format(
            "it starts {} ms before the end of its session's previous request, at {}; give "
            "requests that overlap their own session ids",
            previous.end_ms - request.start_ms, bad_rows_.where(previous.row.place));
      add_edge(previous, request, Trigger::kCompletion, Relation::kSequence);
    }
    session.requests.push_back(&request);
    return "";
  }

  std::string note_call(const ToolCall& call) {
    const auto child = sessions_.find(call.child_session);
    const bool has_parent = child != sessions_.end() && !child->second.parent.empty();
    for (const std::string* id : {&call.source, &call.consumer}) {
      if (id->empty()) continue;
      const Recorded* request = find(*id);
      if (!request || dropped_.contains(request))
        return fmt::format("the tool call names '{}', but no request has that id", printable(*id));
      if (has_parent && request->row.session_id != child->second.parent)
        return fmt::format("the tool call names '{}', which is not of the parent session '{}'",
                           printable(*id), printable(child->second.parent));
    }
    if (child == sessions_.end()) return "";
    if (child->second.call)
      return fmt::format("the tool call at {} also starts the session '{}'",
                         bad_rows_.where(child->second.call->place), printable(call.child_session));
    child->second.call = &call;
    return "";
  }

  void link_to_parent(std::string_view name, const Session& child) {
    if (child.parent.empty() && !child.call) return;
    if (child.call) {
      link_by_call(child);
      return;
    }
    const auto parent = sessions_.find(child.parent);
    if (parent == sessions_.end())
      drop(*child.requests.front(),
           fmt::format("its parent session '{}' has no request; give all the files of the capture",
                       printable(child.parent)));
    else if (!linked_.contains(pair_of(name, child.parent)))
      link_by_time(child, parent->second);
  }

  void link_by_call(const Session& child) const {
    add_edge(*find(child.call->source), *child.requests.front(), Trigger::kDispatch,
             Relation::kSpawn);
    Recorded* const consumer = find(child.call->consumer);
    if (!consumer) return;
    const auto running =
        std::ranges::upper_bound(child.requests, consumer->start_ms, {}, &Recorded::end_ms);
    if (running != child.requests.begin())
      add_edge(**(running - 1), *consumer, Trigger::kCompletion, Relation::kJoin);
  }

  static void link_by_time(const Session& child, const Session& parent) {
    Recorded& first = *child.requests.front();
    const Recorded& last = *child.requests.back();
    const auto later =
        std::ranges::upper_bound(parent.requests, first.start_ms, {}, &Recorded::start_ms);
    if (later != parent.requests.begin())
      add_edge(**(later - 1), first, Trigger::kDispatch, Relation::kSpawn);
    const auto resumed = std::ranges::lower_bound(later, parent.requests.end(), last.end_ms, {},
                                                  &Recorded::start_ms);
    if (resumed != parent.requests.end())
      add_edge(last, **resumed, Trigger::kCompletion, Relation::kJoin);
  }

  using Pair = std::pair<std::string_view, std::string_view>;
  static Pair pair_of(std::string_view one, std::string_view other) {
    return {std::min(one, other), std::max(one, other)};
  }

  DynamoCapture& capture_;
  BadRows& bad_rows_;
  std::unordered_map<std::string_view, Recorded*> by_id_;
  std::map<std::string_view, Session> sessions_;
  std::set<Pair> linked_;  // sessions with a recorded dependency between them
  std::set<const Recorded*> dropped_;
};

}  // namespace

void link_sessions(DynamoCapture& capture, BadRows& bad_rows) {
  const std::set<const Recorded*> dropped = Linker(capture, bad_rows).link();
  std::erase_if(capture.requests,
                [&](const Recorded& request) { return dropped.contains(&request); });
}

}  // namespace servecast::workload
