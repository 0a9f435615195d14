#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "live/prometheus/series.h"
#include "routing/policy.h"
#include "routing/sessions.h"

/// The router's series, under the names of Dynamo's front end and of NeMo Agent Toolkit, so that
/// their dashboards and queries work.
namespace servecast::live::route {

enum class Endpoint : std::uint8_t { kChat, kCompletions, kEmbeddings, kOther };

/// How a request ended, as the label `error_type` tells them apart.
enum class Ending : std::uint8_t {
  kSuccess,
  kValidation,
  kNotFound,
  kOverload,
  kUnavailable,
  kCancelled,
  kInternal,
};

class ModelSeries {
  SeriesGroup group_;

 public:
  ModelSeries(prometheus::Registry& registry, const std::string& model);

  prometheus::Counter& requests(Endpoint endpoint, bool streams, Ending ending);

  prometheus::Counter& input_tokens;
  prometheus::Counter& output_tokens;
  prometheus::Gauge& inflight;
  prometheus::Gauge& active;
  prometheus::Gauge& queued;
  prometheus::Gauge& awaiting_first_token;
  prometheus::Gauge& block_size;
  prometheus::Gauge& total_blocks;
  prometheus::Histogram& first_token_seconds;
  prometheus::Histogram& inter_token_seconds;
  prometheus::Histogram& duration_seconds;
  prometheus::Histogram& input_length;
  prometheus::Histogram& output_length;
  prometheus::Histogram& cached_length;

 private:
  std::array<std::array<std::array<prometheus::Counter*, 7>, 2>, 3> requests_{};
};

/// Of one rank, under a policy that learns.
class ArmSeries {
  SeriesGroup group_;

 public:
  ArmSeries(prometheus::Registry& registry, const std::string& name);

  void show(const routing::Learning::Arm& arm);

  prometheus::Counter& decisions;
  prometheus::Histogram& feedback_seconds;

 private:
  prometheus::Gauge& overlap_;
  prometheus::Gauge& reward_;
  prometheus::Gauge* alpha_ = nullptr;
  prometheus::Gauge* beta_ = nullptr;
};

class RankSeries {
  SeriesGroup group_;

 public:
  RankSeries(prometheus::Registry& registry, const std::string& worker, int rank, bool learns);

  prometheus::Gauge& decode_blocks;
  prometheus::Gauge& prefill_tokens;
  std::optional<ArmSeries> arm;
};

/// They go with their worker, so that labels do not pile up.
class WorkerSeries {
  SeriesGroup own_;
  SeriesGroup component_;

 public:
  WorkerSeries(prometheus::Registry& registry, const std::string& name);

  prometheus::Gauge& up;
  prometheus::Counter& decisions;
  prometheus::Counter& kv_events;
  prometheus::Counter& kv_event_errors;
  prometheus::Counter& requests;
  prometheus::Counter& errors;
  prometheus::Gauge& inflight;
  prometheus::Histogram& duration_seconds;
  prometheus::Gauge& active_blocks;
  prometheus::Gauge& total_blocks;
  prometheus::Gauge& cache_usage;
  prometheus::Gauge& hit_rate;
};

class LearnerSeries {
  SeriesGroup group_;

 public:
  explicit LearnerSeries(prometheus::Registry& registry);

  void show(const routing::Learning& learning);

  prometheus::Histogram& reuse_budget;
  prometheus::Histogram& prompt_tokens;
  /// Counts as the router does, which keeps its own to itself.
  routing::ReuseBudgets budgets;

 private:
  prometheus::Counter& timeouts_;
  prometheus::Counter& sticky_;
  prometheus::Counter& switched_;
  prometheus::Gauge& pending_;
  prometheus::Gauge& prefixes_;
};

class Meters {
 public:
  static constexpr std::size_t kMaxModels = 64;

  prometheus::Registry registry;

 private:
  SeriesGroup plain_{registry, ""};
  SeriesGroup router_;
  SeriesGroup processor_;

 public:
  explicit Meters(bool learns);

  /// A name becomes a label only once a worker has vouched for it; until then it is `unknown`.
  ModelSeries& learn_model(std::string_view name);
  ModelSeries& model(std::string_view name);
  std::map<std::string, ModelSeries, std::less<>>& models() { return models_; }

  prometheus::Gauge& disconnected;
  prometheus::Gauge& pending;
  prometheus::Counter& retries;
  prometheus::Counter& shed;
  prometheus::Counter& tokenize_errors;
  prometheus::Counter& malformed_hints;

  prometheus::Counter& placements;
  prometheus::Histogram& hit_rate;
  prometheus::Counter& best_cached_tokens;
  prometheus::Counter& selected_cached_tokens;

  prometheus::Counter& processed;
  prometheus::Counter& requests;
  prometheus::Counter& tokens_in;
  prometheus::Counter& tokens_out;
  prometheus::Counter& router_errors;
  prometheus::Counter& engine_errors;
  prometheus::Counter& usage_prompt_tokens;
  prometheus::Counter& usage_cached_tokens;
  prometheus::Gauge& active;
  prometheus::Histogram& latency_seconds;

  std::optional<LearnerSeries> learner;

 private:
  std::map<std::string, ModelSeries, std::less<>> models_;
};

/// For a total that is kept elsewhere.
inline void raise_to(prometheus::Counter& counter, double total) {
  counter.Increment(total - counter.Value());
}

}  // namespace servecast::live::route
