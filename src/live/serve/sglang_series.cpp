// The metrics of SGLang, with its buckets. Its gauges are by rank, and the rest are the server's.

#include <algorithm>
#include <array>
#include <utility>

#include "live/serve/series.h"
#include "live/serve/series_maker.h"

namespace servecast::live::serve {
namespace {

Bounds sglang_first_token_bounds() {
  return {.1, .2, .4, .6, .8, 1, 2, 4, 6, 8, 10, 20, 40, 60, 80, 100, 200, 400};
}
Bounds sglang_request_bounds() {
  Bounds bounds = sglang_first_token_bounds();
  bounds.insert(bounds.end(), {600, 1200, 1800, 2400});
  return bounds;
}
Bounds sglang_gap_bounds() {
  return {.002, .004, .006, .008, .01, .015, .02, .025, .03, .035, .04, .06,
          .08,  .1,   .2,   .4,   .6,  .8,   1,   2,    4,   6,    8};
}
Bounds queue_bounds() {
  return {0,   .1,  .2,  .5,  1,    2,    3,    4,    5,    10,   15,   20,
          30,  40,  50,  60,  70,   80,   90,   100,  200,  300,  400,  500,
          600, 700, 800, 900, 1000, 1200, 1400, 1600, 1800, 2000, 2500, 3000};
}

prometheus::Labels rank_labels(const Series::Subject& subject) {
  constexpr std::array kTypes = {"unified", "prefill", "decode"};
  prometheus::Labels labels = {
      {"engine_type", kTypes.at(static_cast<std::size_t>(subject.pool.engine.role))},
      {"tp_rank", "0"},
      {"pp_rank", "0"}};
  if (!subject.is_only_rank) labels["dp_rank"] = std::to_string(subject.rank);
  return labels;
}

class SglangSeries final : public Series {
 public:
  SglangSeries(prometheus::Registry& registry, const Subject& subject)
      : server_{registry, "sglang:", {{"model_name", subject.model}}},
        rank_(server_.with(rank_labels(subject))),
        engine_(subject.pool.engine) {
    rank_.gauge("max_total_num_tokens", "Tokens that the KV cache has room for.")
        .Set(static_cast<double>(engine_.blocks * engine_.block_size));
  }

  void on_admission(Tokens prompt, Tokens reused, double waited) override {
    queue_time_.Observe(waited);
    admitted_tokens_ += prompt;
    reused_tokens_ += reused;
  }

  void on_preemptions(std::size_t /*count*/) override {}

  void on_pass(const engine::Pass& /*pass*/) override {
    if (admitted_tokens_ > 0) hit_rate_.Set(reused_tokens_ / admitted_tokens_);
    admitted_tokens_ = reused_tokens_ = 0;
  }

  void on_first_tokens(Tokens count, double latency, Tokens /*prompt*/) override {
    generated_ += count;
    first_token_.Observe(latency);
  }

  void on_more_tokens(Tokens count, double gap) override {
    generated_ += count;
    for (Tokens token = 0; token < count; ++token) gap_.Observe(gap / count);
  }

  void on_ending(const Ending& ending) override {
    if (ending.reason == Ending::Reason::kAbort) aborted_.Increment();
    if (!ending.is_complete()) return;
    requests_.Increment();
    prompt_tokens_.Increment(ending.prompt);
    output_tokens_.Increment(ending.output);
    from_gpu_.Increment(ending.reuse.reused - ending.reuse.from_host);
    from_host_.Increment(ending.reuse.from_host - ending.reuse.from_storage);
    from_storage_.Increment(ending.reuse.from_storage);
    whole_.Observe(ending.whole);
  }

  void show(const Load& load, double now) override {
    const engine::Gauges& gauges = load.gauges;
    const double usage = static_cast<double>(gauges.held_blocks) / engine_.blocks;
    running_.Set(gauges.running);
    waiting_.Set(gauges.waiting);
    used_tokens_.Set(gauges.held_blocks * engine_.block_size);
    usage_.Set(usage);
    utilization_.Set(std::max(usage, static_cast<double>(gauges.running) / engine_.max_sequences));
    retracted_.Set(load.preempted);
    const bool prefills = engine_.role == engine::Role::kPrefill;
    (prefills ? prefill_prealloc_ : decode_prealloc_).Set(load.awaiting_room);
    prefill_bootstrap_.Set(prefill_prealloc_.Value());
    (prefills ? prefill_inflight_ : decode_transfer_).Set(load.in_transfer);
    if (now - generated_since_ < kLeastRateSeconds) return;
    throughput_.Set(std::exchange(generated_, 0) / (now - generated_since_));
    generated_since_ = now;
  }

 private:
  static constexpr double kLeastRateSeconds = 0.5;

  Counter& cached(const std::string& source) const {
    return server_.with({{"cache_source", source}})
        .counter("cached_tokens_total", "Prompt tokens found in a cache.");
  }

  const SeriesMaker server_;
  const SeriesMaker rank_;
  const engine::Settings& engine_;
  double admitted_tokens_ = 0;  // since the last pass
  double reused_tokens_ = 0;
  double generated_ = 0;
  double generated_since_ = 0;

  Gauge& running_ = rank_.gauge("num_running_reqs", "Requests in the batch.");
  Gauge& waiting_ = rank_.gauge("num_queue_reqs", "Requests that wait to run.");
  Gauge& used_tokens_ = rank_.gauge("num_used_tokens", "KV that requests hold, in tokens.");
  Gauge& usage_ = rank_.gauge("token_usage", "Share of the KV cache that requests hold.");
  Gauge& utilization_ = rank_.gauge("utilization", "Share in use of KV or of the batch.");
  Gauge& throughput_ = rank_.gauge("gen_throughput", "Tokens generated a second, lately.");
  Gauge& hit_rate_ = rank_.gauge("cache_hit_rate", "Cached share of the latest prompts.");
  Gauge& retracted_ = rank_.gauge("num_retracted_reqs", "Retracted requests that wait.");
  Gauge& prefill_prealloc_ =
      rank_.gauge("num_prefill_prealloc_queue_reqs", "Prompts without room on a decode rank.");
  Gauge& prefill_bootstrap_ =
      rank_.gauge("num_prefill_bootstrap_queue_reqs", "The newer name of the prealloc queue.");
  Gauge& prefill_inflight_ =
      rank_.gauge("num_prefill_inflight_queue_reqs", "Prompts whose KV is being sent.");
  Gauge& decode_prealloc_ =
      rank_.gauge("num_decode_prealloc_queue_reqs", "Hand-offs that wait for room.");
  Gauge& decode_transfer_ =
      rank_.gauge("num_decode_transfer_queue_reqs", "Hand-offs that wait for their KV.");

  Counter& requests_ = server_.counter("num_requests_total", "Requests completed.");
  Counter& aborted_ = server_.counter("num_aborted_requests_total", "Requests aborted.");
  Counter& prompt_tokens_ = server_.counter("prompt_tokens_total", "Prompt tokens, cached or not.");
  Counter& output_tokens_ = server_.counter("generation_tokens_total", "Tokens generated.");
  Counter& from_gpu_ = cached("device");
  Counter& from_host_ = cached("host");
  Counter& from_storage_ = cached("storage_file");

  Histogram& first_token_ =
      server_.histogram("time_to_first_token_seconds", "From arrival to the first token.",
                        sglang_first_token_bounds());
  Histogram& gap_ =
      server_.histogram("inter_token_latency_seconds", "Between two tokens.", sglang_gap_bounds());
  Histogram& whole_ = server_.histogram("e2e_request_latency_seconds",
                                        "From arrival to the last token.", sglang_request_bounds());
  Histogram& queue_time_ =
      rank_.histogram("queue_time_seconds", "From arrival to admission.", queue_bounds());
};

}  // namespace

std::unique_ptr<Series> make_sglang_series(prometheus::Registry& registry,
                                           const Series::Subject& subject) {
  return std::make_unique<SglangSeries>(registry, subject);
}

}  // namespace servecast::live::serve
