#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "cluster/deployment.h"
#include "engine/gauges.h"
#include "engine/pass.h"

namespace prometheus {
class Registry;
}

namespace servecast::live::serve {

/// A request that has ended. Its times are seconds on the wall.
struct Ending {
  enum class Reason : std::uint8_t { kStop, kLength, kAbort, kError };

  Reason reason = Reason::kError;
  Tokens prompt = 0;
  Tokens output = 0;
  Tokens max_tokens = 0;
  engine::Pass::Admission reuse{};
  double queue = 0;
  double prefill = 0;
  double decode = 0;
  double whole = 0;

  bool is_complete() const { return reason <= Reason::kLength; }
};

/// What a rank has as it is scraped.
struct Load {
  engine::Gauges gauges{};
  int preempted = 0;
  // In hand-offs.
  int awaiting_room = 0;
  int in_transfer = 0;
};

/// The metrics of one rank, under one engine's names.
class Series {
 public:
  struct Subject {
    std::string model;
    int rank = 0;
    bool is_only_rank = true;
    const cluster::PoolSettings& pool;
    Tokens context_length = 0;
  };

  virtual ~Series() = default;

  /// A request's first.
  virtual void on_admission(Tokens prompt, Tokens reused, double waited) = 0;
  virtual void on_preemptions(std::size_t count) = 0;
  virtual void on_pass(const engine::Pass& pass) = 0;
  virtual void on_first_tokens(Tokens count, double latency, Tokens prompt) = 0;
  virtual void on_more_tokens(Tokens count, double gap) = 0;
  virtual void on_ending(const Ending& ending) = 0;
  virtual void show(const Load& load, double now) = 0;
};

std::unique_ptr<Series> make_vllm_series(prometheus::Registry& registry,
                                         const Series::Subject& subject);
std::unique_ptr<Series> make_sglang_series(prometheus::Registry& registry,
                                           const Series::Subject& subject);

}  // namespace servecast::live::serve
