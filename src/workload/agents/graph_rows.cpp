#include "workload/agents/graph_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <string_view>
#include <tuple>

#include "base/error.h"
#include "base/spelling.h"

namespace servecast::workload {
namespace {

/// Follows dependencies depth first, without recursion: a chain may be a million rows long.
class DependencyWalk {
 public:
  DependencyWalk(std::span<LinkedRow> rows, BadRows& bad_rows)
      : rows_(rows), bad_rows_(bad_rows), marks_(rows.size()) {}

  void start_at(std::uint32_t first) {
    if (marks_[first] == Mark::kNew) enter(first);
    while (!path_.empty()) {
      Step& step = path_.back();
      const LinkedRow& row = rows_[step.row];
      if (row.is_bad || step.next == row.awaited.size()) {
        marks_[step.row] = Mark::kDone;
        path_.pop_back();
        continue;
      }
      const std::uint32_t awaited = row.awaited[step.next];
      if (marks_[awaited] == Mark::kNew)
        enter(awaited);
      else if (marks_[awaited] == Mark::kOnPath)
        drop(step.row, cycle_through(awaited));
      else if (rows_[awaited].is_bad)
        drop(step.row, fmt::format("it waits for {}, which was skipped", name(awaited)));
      else
        ++step.next;
    }
  }

 private:
  enum class Mark : std::uint8_t { kNew, kOnPath, kDone };
  struct Step {
    std::uint32_t row;
    std::size_t next = 0;
  };

  void enter(std::uint32_t row) {
    marks_[row] = Mark::kOnPath;
    path_.push_back({row});
  }

  void drop(std::uint32_t row, std::string_view cause) {
    rows_[row].is_bad = true;
    bad_rows_.report(rows_[row].row.place, cause);
  }

  std::string name(std::uint32_t row) const {
    return fmt::format("'{}'", printable(rows_[row].row.request_id));
  }

  std::string cycle_through(std::uint32_t awaited) const {
    constexpr int kShown = 5;
    std::string text = fmt::format("the dependencies form a cycle: {} waits for {}",
                                   name(path_.back().row), name(awaited));
    auto step = std::ranges::find(path_, awaited, &Step::row) + 1;
    for (int shown = 0; step != path_.end() && shown < kShown; ++step, ++shown)
      text += ", which waits for " + name(step->row);
    return text + (step == path_.end() ? "" : ", and so on") + "; remove one of them";
  }

  std::span<LinkedRow> rows_;
  BadRows& bad_rows_;
  std::vector<Mark> marks_;
  std::vector<Step> path_;
};

/// For each good row, a row that stands for its play.
std::vector<std::uint32_t> find_leaders(std::span<const LinkedRow> rows) {
  std::vector<std::uint32_t> leaders(rows.size());
  std::iota(leaders.begin(), leaders.end(), 0U);
  const auto leader_of = [&leaders](std::uint32_t row) {
    while (leaders[row] != row) row = leaders[row] = leaders[leaders[row]];
    return row;
  };
  std::map<std::string_view, std::uint32_t> named;
  for (std::uint32_t index = 0; index < rows.size(); ++index) {
    const LinkedRow& row = rows[index];
    if (row.is_bad) continue;
    if (!row.row.play_id.empty())
      leaders[index] = named.try_emplace(row.row.play_id, index).first->second;
    else
      for (const std::uint32_t awaited : row.awaited)
        leaders[leader_of(index)] = leader_of(awaited);
  }
  for (std::uint32_t index = 0; index < rows.size(); ++index) leaders[index] = leader_of(index);
  return leaders;
}

std::uint32_t earliest_root(std::span<const LinkedRow> rows, const PlayRows& play) {
  return std::ranges::min(play.rows, {}, [rows](std::uint32_t index) {
    const GraphRow& row = rows[index].row;
    return std::tuple(!row.dependencies.empty(), row.not_before_ms,
                      std::string_view(row.request_id));
  });
}

/// `plays` are in order.
void check_ordinals(std::span<const LinkedRow> rows, std::span<const PlayRows> plays,
                    const BadRows& bad_rows) {
  const bool are_numbered = rows[plays.front().root].row.play_ordinal.has_value();
  // A skipped row may have taken a whole play with it.
  const bool may_have_gaps = bad_rows.count() > 0;
  for (std::uint64_t position = 0; position < plays.size(); ++position) {
    const GraphRow& root = rows[plays[position].root].row;
    for (const std::uint32_t index : plays[position].rows) {
      const GraphRow& row = rows[index].row;
      if (row.play_ordinal.has_value() != are_numbered)
        fail_run("{}: source_play_ordinal is on some rows only; give it to all or none",
                 bad_rows.where(row.place));
      if (row.play_ordinal != root.play_ordinal)
        fail_run("{}: source_play_ordinal differs from that of '{}', in the same play",
                 bad_rows.where(row.place), printable(root.request_id));
    }
    if (root.play_ordinal && *root.play_ordinal != position && !may_have_gaps)
      fail_run(
          "{}: source_play_ordinal is {} where {} is due; number the plays from 0, without gaps or "
          "repeats",
          bad_rows.where(root.place), *root.play_ordinal, position);
  }
}

}  // namespace

void drop_unreachable(std::span<LinkedRow> rows, BadRows& bad_rows) {
  DependencyWalk walk(rows, bad_rows);
  for (std::uint32_t row = 0; row < rows.size(); ++row) walk.start_at(row);
}

std::vector<PlayRows> group_into_plays(std::span<const LinkedRow> rows,
                                       const std::string& play_prefix, const BadRows& bad_rows) {
  const std::vector<std::uint32_t> leaders = find_leaders(rows);
  std::vector<std::uint32_t> play_of(rows.size(), AgentGraph::kNone);  // by leader
  std::vector<PlayRows> plays;
  for (std::uint32_t index = 0; index < rows.size(); ++index) {
    if (rows[index].is_bad) continue;
    std::uint32_t& play = play_of[leaders[index]];
    if (play == AgentGraph::kNone) {
      play = plays.size();
      plays.push_back({rows[index].row.play_id});
    }
    plays[play].rows.push_back(index);
  }
  for (PlayRows& play : plays) {
    play.root = earliest_root(rows, play);
    if (play.id.empty()) play.id = play_prefix + rows[play.root].row.request_id;
  }
  std::ranges::sort(plays, {}, [rows](const PlayRows& play) {
    return std::tie(rows[play.root].row.play_ordinal, play.id);
  });
  if (!plays.empty()) check_ordinals(rows, plays, bad_rows);
  return plays;
}

}  // namespace servecast::workload
