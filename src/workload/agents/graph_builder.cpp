#include "workload/agents/graph_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/spelling.h"
#include "io/rows.h"
#include "workload/agents/graph_index.h"
#include "workload/agents/graph_rows.h"

namespace servecast::workload {
namespace {

using Node = AgentGraph::Node;

/// Moves linked rows into a graph, play by play.
class Layout {
 public:
  /// `prompts` has a node for each row, of which only the tokens and tags are set.
  Layout(std::span<LinkedRow> rows, AgentGraph& prompts)
      : rows_(rows), prompts_(prompts), node_of_(rows.size(), AgentGraph::kNone) {
    graph_.nodes.reserve(rows.size());
    graph_.request_ids.reserve(rows.size());
    const auto is_label = [this](const LinkedRow& row) { return row.row.session_id == label_; };
    while (std::ranges::any_of(rows, is_label)) label_ += '~';
  }

  void add(PlayRows play) {
    const std::uint32_t first_node = graph_.nodes.size();
    const std::uint32_t first_conversation = graph_.conversations.size();
    for (std::uint32_t node = first_node; const std::uint32_t row : play.rows)
      node_of_[row] = node++;
    // Named plays are separate runs, whose agents may all be called "main".
    if (!rows_[play.root].row.play_id.empty()) sessions_.clear();
    conversations_.clear();
    for (const std::uint32_t row : play.rows) add_node(row, first_node);
    graph_.plays.push_back({std::move(play.id),
                            {first_node, static_cast<std::uint32_t>(play.rows.size())},
                            {first_conversation, static_cast<std::uint32_t>(conversations_.size())},
                            node_of_[play.root]});
  }

  AgentGraph finish() {
    graph_.ids = std::move(prompts_.ids);
    graph_.tags = std::move(prompts_.tags);
    graph_.models.assign(models_.begin(), models_.end());
    return std::move(graph_);
  }

 private:
  void add_node(std::uint32_t index, std::uint32_t first_of_play) {
    GraphRow& row = rows_[index].row;
    Node node = prompts_.nodes[index];
    if (node.base != AgentGraph::kNone) {
      node.base = node_of_[node.base];
      if (node.base == AgentGraph::kNone || node.base < first_of_play)
        spell_out(prompts_.nodes[index], node);
    }
    node.not_before_ms = row.not_before_ms;
    node.recorded_start_ms = row.recorded_start_ms.value_or(row.not_before_ms);
    node.recorded_api_ms = row.recorded_api_ms;
    node.play = graph_.plays.size();
    node.conversation = conversation_of(row.session_id);
    node.dependencies.first = graph_.edges.size();
    for (const GraphRow::Dependency& edge : row.dependencies) {
      const std::uint32_t awaited = rows_[index].awaited[node.dependencies.count++];
      graph_.edges.push_back({edge.delay_ms, node_of_[awaited], edge.trigger, edge.relation});
    }
    if (!row.model.empty()) models_.insert(row.model);
    graph_.nodes.push_back(node);
    graph_.request_ids.push_back(std::move(row.request_id));
  }

  /// Gives `node` all the ids of `prompt`, whose base is not in its play.
  void spell_out(const Node& prompt, Node& node) {
    std::vector<std::uint64_t> ids;
    prompts_.block_ids(prompt, 0, ids);
    std::ranges::copy(prompts_.output_ids(prompt), std::back_inserter(ids));
    node.base = AgentGraph::kNone;
    node.shared_blocks = 0;
    node.first_id = prompts_.ids.size();
    prompts_.ids.insert(prompts_.ids.end(), ids.begin(), ids.end());
  }

  std::uint32_t conversation_of(const std::string& session_id) {
    const auto [known, is_new] =
        conversations_.try_emplace(session_id, graph_.conversations.size());
    if (is_new && session_id.empty()) {
      graph_.conversations.push_back({label_});
    } else if (is_new) {
      const auto [session, is_first] = sessions_.try_emplace(session_id, graph_.session_count);
      if (is_first) ++graph_.session_count;
      graph_.conversations.push_back({session_id, session->second});
    }
    return known->second;
  }

  std::span<LinkedRow> rows_;
  AgentGraph& prompts_;
  std::vector<std::uint32_t> node_of_;  // by row
  AgentGraph graph_;
  std::string label_ = "agentic-session";  // of anonymous rows
  std::map<std::string, std::uint32_t> conversations_;
  std::map<std::string, std::uint32_t> sessions_;
  std::set<std::string> models_;
};

}  // namespace

struct GraphBuilder::State {
  BadRows& bad_rows;
  std::vector<LinkedRow> rows{};
  AgentGraph prompts{};                                     // a node for each row
  std::unordered_map<std::string, std::uint32_t> row_of{};  // by request id
  std::map<std::pair<std::string, std::string>, std::uint32_t> latest_of_session{};
  std::vector<std::uint64_t> earlier_ids{};

  /// Takes what `tokens` repeat of their session's previous prompt as shared.
  void find_base(const GraphRow& row, GraphTokens& tokens) {
    const auto [latest, is_first] =
        latest_of_session.try_emplace({row.play_id, row.session_id}, rows.size());
    if (is_first) return;
    tokens.base = std::exchange(latest->second, rows.size());
    prompts.block_ids(prompts.nodes[tokens.base], 0, earlier_ids);
    // The last block of either may be partial.
    const auto most = std::min(std::ssize(earlier_ids), std::ssize(tokens.block_ids)) - 1;
    while (tokens.shared_blocks < most &&
           earlier_ids[tokens.shared_blocks] == tokens.block_ids[tokens.shared_blocks])
      ++tokens.shared_blocks;
    tokens.block_ids = tokens.block_ids.subspan(tokens.shared_blocks);
  }

  void add_prompt(const GraphRow& row, const GraphTokens& tokens) {
    std::uint32_t base = tokens.base;
    while (base != AgentGraph::kNone && prompts.nodes[base].shared_blocks >= tokens.shared_blocks)
      base = prompts.nodes[base].base;
    prompts.nodes.push_back(
        {.first_id = prompts.ids.size(),
         .input_tokens = row.input_tokens,
         .output_tokens = row.output_tokens,
         .block_count = tokens.shared_blocks + static_cast<std::int32_t>(tokens.block_ids.size()),
         .shared_blocks = tokens.shared_blocks,
         .base = base,
         .has_output_ids = !tokens.output_ids.empty()});
    prompts.ids.insert(prompts.ids.end(), tokens.block_ids.begin(), tokens.block_ids.end());
    prompts.ids.insert(prompts.ids.end(), tokens.output_ids.begin(), tokens.output_ids.end());
  }

  /// Finds the rows that `linked` waits for. Returns what is wrong, if anything is.
  std::string link(LinkedRow& linked) const {
    for (const GraphRow::Dependency& edge : linked.row.dependencies) {
      const auto found = row_of.find(edge.request_id);
      if (found == row_of.end())
        return fmt::format("it waits for '{}', but no request has that id",
                           printable(edge.request_id));
      const GraphRow& awaited = rows[found->second].row;
      if (&awaited == &linked.row)
        return fmt::format("'{}' waits for itself", printable(edge.request_id));
      if (awaited.play_id != linked.row.play_id)
        return fmt::format("it waits for '{}' of the play '{}'; dependencies stay within a play",
                           printable(edge.request_id), printable(awaited.play_id));
      if (edge.trigger == Trigger::kDispatch && edge.relation != Relation::kSpawn)
        return fmt::format("it waits for the dispatch of '{}', which only a spawn may do",
                           printable(edge.request_id));
      linked.awaited.push_back(found->second);
    }
    return "";
  }
};

GraphBuilder::GraphBuilder(BadRows& bad_rows, std::span<const DeclaredClass> classes)
    : state_(std::make_unique<State>(State{bad_rows})) {
  state_->prompts.tags = TagTable(classes);
}

GraphBuilder::~GraphBuilder() = default;

std::uint32_t GraphBuilder::add(GraphRow row, const GraphTokens& tokens) {
  State& state = *state_;
  check_trace_size(state.rows.size() + 1, "requests", state.bad_rows, row.place);
  const TagTable::Index tags = state.prompts.tags.add(std::move(row.tags));
  const auto [known, is_new] = state.row_of.try_emplace(row.request_id, state.rows.size());
  if (!is_new)
    throw io::BadRow(fmt::format("the request id '{}' is also at {}; ids must be unique",
                                 printable(row.request_id),
                                 state.bad_rows.where(state.rows[known->second].row.place)));
  GraphTokens stored = tokens;
  if (tokens.base == AgentGraph::kNone && !row.session_id.empty()) state.find_base(row, stored);
  state.add_prompt(row, stored);
  state.prompts.nodes.back().tags = tags;
  state.rows.push_back({std::move(row)});
  return known->second;
}

AgentGraph GraphBuilder::finish(AgentGraph::Origin origin, const std::string& play_prefix) {
  State& state = *state_;
  for (std::size_t edges = 0; LinkedRow& row : state.rows) {
    edges += row.row.dependencies.size();
    check_trace_size(edges, "dependencies", state.bad_rows, row.row.place);
    const std::string fault = state.link(row);
    row.is_bad = !fault.empty();
    if (row.is_bad) state.bad_rows.report(row.row.place, fault);
  }
  drop_unreachable(state.rows, state.bad_rows);
  Layout layout(state.rows, state.prompts);
  for (PlayRows& play : group_into_plays(state.rows, play_prefix, state.bad_rows))
    layout.add(std::move(play));
  AgentGraph graph = layout.finish();
  graph.origin = std::move(origin);
  index_graph(graph);
  return graph;
}

}  // namespace servecast::workload
