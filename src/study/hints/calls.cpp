#include "study/hints/calls.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <unordered_map>
#include <utility>

#include "base/random.h"

namespace servecast::study {
namespace {

using workload::AgentGraph;
using workload::Trace;

/// Tells conversations from their prompts alone.
class Threads {
 public:
  /// The conversation of the next prompt, which is `fresh` unless it extends one.
  std::uint32_t follow(std::span<const std::uint64_t> whole_blocks, std::uint32_t fresh) {
    std::uint64_t hash = 0;
    std::size_t known = 0;
    Prefix* longest = nullptr;
    Prefix* extended = nullptr;
    for (; known < whole_blocks.size(); ++known) {
      const auto found = prefixes_.find(longer(hash, whole_blocks[known]));
      if (found == prefixes_.end()) break;
      hash = found->first;
      longest = &found->second;
      if (longest->is_latest_prompt) extended = longest;
    }
    const std::uint32_t conversation = extended ? extended->conversation : fresh;
    if (extended) extended->is_latest_prompt = false;
    for (const std::uint64_t block : whole_blocks.subspan(known)) {
      hash = longer(hash, block);
      longest = &prefixes_.try_emplace(hash, Prefix{conversation}).first->second;
    }
    // A prompt that is all another conversation's, such as a system prompt, identifies nobody.
    if (longest != nullptr && longest->conversation == conversation)
      longest->is_latest_prompt = true;
    return conversation;
  }

 private:
  struct Prefix {
    std::uint32_t conversation;  // that sent it first
    bool is_latest_prompt = false;
  };

  static std::uint64_t longer(std::uint64_t hash, std::uint64_t block) {
    return mix(mix(hash + 1) + block);
  }

  std::unordered_map<std::uint64_t, Prefix> prefixes_;
};

std::vector<std::uint32_t> in_order_of_start(const std::vector<AgentCall>& calls) {
  std::vector<std::uint32_t> order(calls.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t at) { return calls[at].start_ms; });
  return order;
}

void link_conversations(std::vector<AgentCall>& calls, std::size_t conversations) {
  std::vector<AgentCall*> latest(conversations);
  for (const std::uint32_t at : in_order_of_start(calls)) {
    AgentCall& call = calls[at];
    if (AgentCall* before = std::exchange(latest[call.conversation], &call)) {
      call.index = before->index + 1;
      before->gap_ms = std::max(0.0, call.start_ms - before->end_ms);
    }
  }
  for (AgentCall& call : calls) call.remaining = latest[call.conversation]->index - call.index;
}

std::int32_t depth_of(const AgentGraph& graph, std::uint32_t conversation) {
  const std::uint32_t parent = graph.conversations[conversation].parent;
  if (parent == AgentGraph::kNone) return 0;
  return graph.conversations[parent].parent == AgentGraph::kNone ? 1 : 2;
}

// Where a node has no recorded start, that follows from what it waits for.
void settle_times(const AgentGraph& graph, std::vector<AgentCall>& calls) {
  std::vector<std::uint32_t> waits;
  std::vector<std::uint32_t> ready;
  for (const AgentGraph::Node& node : graph.nodes) {
    if (node.dependencies.count == 0) ready.push_back(waits.size());
    waits.push_back(node.dependencies.count);
  }
  while (!ready.empty()) {
    const AgentGraph::Node& node = graph.nodes[ready.back()];
    AgentCall& call = calls[ready.back()];
    ready.pop_back();
    if (node.recorded_start_ms > 0) call.start_ms = node.recorded_start_ms;
    call.end_ms = call.start_ms + node.recorded_api_ms;
    for (const AgentGraph::Edge& edge : graph.dependents(node)) {
      const double from_ms =
          edge.trigger == workload::Trigger::kDispatch ? call.start_ms : call.end_ms;
      calls[edge.node].start_ms = std::max(calls[edge.node].start_ms, from_ms + edge.delay_ms);
      if (--waits[edge.node] == 0) ready.push_back(edge.node);
    }
  }
}

}  // namespace

std::vector<AgentCall> calls_of(const Trace& trace) {
  std::vector<AgentCall> calls(trace.turns.size());
  for (std::uint32_t number = 0; number < trace.sessions.size(); ++number) {
    const Trace::Session& session = trace.sessions[number];
    double at_ms = session.start_ms;
    for (std::uint32_t at = session.first_turn; at < session.first_turn + session.turn_count;
         ++at) {
      const double kept_ms = trace.turn_times_ms.empty() ? 0 : trace.turn_times_ms[at];
      at_ms = kept_ms > 0 ? std::max(at_ms, kept_ms) : at_ms + trace.turns[at].delay_ms;
      calls[at] = {number, number, 0, trace.turns[at].output_tokens, at_ms, at_ms};
    }
  }
  Threads threads;
  std::vector<std::uint64_t> ids;
  for (const std::uint32_t at : in_order_of_start(calls)) {
    AgentCall& call = calls[at];
    const Trace::Session& session = trace.sessions[call.conversation];
    const Trace::Turn& turn = trace.turns[at];
    if (session.name != Trace::kAnonymous || session.turn_count > 1 || !turn.has_block_ids)
      continue;
    call.run = call.conversation = threads.follow(
        trace.block_ids(turn, ids).first(turn.input_tokens / trace.block_size), call.conversation);
  }
  link_conversations(calls, trace.sessions.size());
  return calls;
}

std::vector<AgentCall> calls_of(const AgentGraph& graph) {
  std::vector<AgentCall> calls;
  calls.reserve(graph.nodes.size());
  for (const AgentGraph::Node& node : graph.nodes)
    calls.push_back(
        {node.play, node.conversation, depth_of(graph, node.conversation), node.output_tokens});
  settle_times(graph, calls);
  link_conversations(calls, graph.conversations.size());
  return calls;
}

}  // namespace servecast::study
