#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "study/hints/calls.h"

namespace servecast::study {

/// What to expect of an agent's call, by where it is made: NeMo Agent Toolkit's prediction trie.
struct PredictionTrie {
  struct Statistics {
    std::int64_t sample_count = 0;
    double mean = 0;
    double p50 = 0;
    double p90 = 0;
    double p95 = 0;
  };
  struct Prediction {
    Statistics remaining_calls;  ///< in the whole run
    Statistics interarrival_ms;
    Statistics output_tokens;
    std::optional<int> latency_sensitivity;
  };

  std::string name;
  std::vector<PredictionTrie> children{};
  std::map<std::int32_t, Prediction> by_call_index{};
  std::optional<Prediction> any_index{};

  /// That of the deepest node on the call's path that has one, or null.
  const Prediction* find(const AgentCall& call) const;
  /// Whether a call could ever get below the root.
  bool knows_agents() const;
};

PredictionTrie learn_trie(std::vector<AgentCall> calls);

/// Throws a usage error unless `path` is new or holds a trie, which is then fine to replace.
void check_trie_destination(const std::string& path);
void write_trie(const PredictionTrie& root, const std::string& workflow, const std::string& path);
/// Throws a usage error that names the place at fault.
PredictionTrie read_trie(const std::string& path);

}  // namespace servecast::study
