#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/value.h"

namespace servecast::config {

enum class Algorithm : std::uint8_t { kGuided, kRandom, kExhaustive };
enum class Comparison : std::uint8_t { kAtMost, kAtLeast };

struct MetricBound {
  std::string metric;
  Comparison comparison{};
  double threshold = 0;
};

/// The sections `optimization` and `optimizer`, which only a search reads.
struct Search {
  std::optional<std::string> target;
  std::optional<std::string> hardware;
  bool strict_sla = false;
  std::optional<int> max_candidate_gpus;
  int min_candidate_gpus = 0;
  std::optional<double> min_goodput_rps;
  std::vector<MetricBound> metrics;

  Algorithm algorithm{};
  std::int64_t max_trials = 0;
  std::optional<int> parallelism;
  double candidate_timeout_seconds = 0;
  std::int64_t seed = 0;
};

/// Of a document whose keys are known. Throws a usage error.
Search read_search(const Value& document);

}  // namespace servecast::config
