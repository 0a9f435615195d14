#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace servecast::config {

struct Scenario;

struct SnapshotSelection {
  std::string source_play_id;
  double t_star_ms = 0;
};

/// The `agentic_` keys of `traffic.load`.
struct Agents {
  std::optional<std::int64_t> lanes;

  std::optional<std::int64_t> snapshot_seed;  ///< set exactly if there is a snapshot
  std::vector<SnapshotSelection> initial_selections;
  std::optional<std::int64_t> corpus_cursor;
  bool warmup = false;

  std::optional<double> duration_seconds;  ///< set exactly if there is a profile
  double response_grace_seconds = 0;
  double cancel_drain_seconds = 0;
  double tree_idle_cap_seconds = 0;
  double global_idle_cap_seconds = 0;
};

/// They agree with one another and with the traffic. Throws a usage error. Whether a trace is of
/// agents shows only once it is read.
void check_agents(const Scenario& scenario);

}  // namespace servecast::config
