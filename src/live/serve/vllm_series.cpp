// The metrics of vLLM's v1 engine, with its buckets.

#include "live/serve/series.h"
#include "live/serve/series_maker.h"

namespace servecast::live::serve {
namespace {

Bounds first_token_bounds() {
  return {.001, .005, .01, .02, .04, .06, .08, .1, .25, .5,  .75,
          1,    2.5,  5,   7.5, 10,  20,  40,  80, 160, 640, 2560};
}
Bounds gap_bounds() {
  return {.01, .025, .05, .075, .1, .15, .2, .3, .4, .5, .75, 1, 2.5, 5, 7.5, 10, 20, 40, 80};
}
Bounds request_bounds() {
  return {.3, .5, .8, 1,  1.5, 2,   2.5, 5,   10,   15,  20,
          30, 40, 50, 60, 120, 240, 480, 960, 1920, 7680};
}
Bounds pass_bounds() { return {1, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384}; }

/// 1, 2, 5, 10, ...
Bounds length_bounds(Tokens most) {
  Bounds bounds;
  for (std::int64_t power = 1; power <= most; power *= 10)
    for (const int digit : {1, 2, 5})
      if (digit * power <= most) bounds.push_back(static_cast<double>(digit * power));
  return bounds;
}

class VllmSeries final : public Series {
 public:
  VllmSeries(prometheus::Registry& registry, const Subject& subject)
      : make_{registry,
              "vllm:",
              {{"model_name", subject.model}, {"engine", std::to_string(subject.rank)}}},
        lengths_(length_bounds(subject.context_length)),
        engine_(subject.pool.engine) {
    make_
        .with({{"block_size", std::to_string(engine_.block_size)},
               {"num_gpu_blocks", std::to_string(engine_.blocks)},
               {"kv_cache_size_tokens", std::to_string(engine_.blocks * engine_.block_size)},
               {"enable_prefix_caching", engine_.prefix_caching ? "True" : "False"}})
        .gauge("cache_config_info", "The KV cache's settings, as labels.")
        .Set(1);
    for (const char* reason : {"stop", "length", "abort", "error"})
      ended_.push_back(&make_.with({{"finished_reason", reason}})
                            .counter("request_success_total", "Requests that have ended."));
  }

  void on_admission(Tokens prompt, Tokens reused, double /*waited*/) override {
    if (!engine_.prefix_caching) return;
    queries_.Increment(prompt);
    hits_.Increment(reused);
  }

  void on_preemptions(std::size_t count) override { preemptions_.Increment(count); }

  void on_pass(const engine::Pass& pass) override {
    pass_tokens_.Observe(pass.load.tokens());
    if (pass.load.draft_tokens == 0) return;
    drafts_.Increment(pass.decoded);
    draft_tokens_.Increment(pass.load.draft_tokens);
    accepted_tokens_.Increment(pass.accepted_drafts);
  }

  void on_first_tokens(Tokens count, double latency, Tokens prompt) override {
    prompt_tokens_.Increment(prompt);
    output_tokens_.Increment(count);
    first_token_.Observe(latency);
  }

  void on_more_tokens(Tokens count, double gap) override {
    output_tokens_.Increment(count);
    gap_.Observe(gap);
  }

  void on_ending(const Ending& ending) override {
    ended_[static_cast<std::size_t>(ending.reason)]->Increment();
    if (!ending.is_complete()) return;
    whole_.Observe(ending.whole);
    queue_.Observe(ending.queue);
    prefill_.Observe(ending.prefill);
    decode_.Observe(ending.decode);
    inference_.Observe(ending.prefill + ending.decode);
    if (ending.output > 1) per_token_.Observe(ending.decode / (ending.output - 1));
    prompt_.Observe(ending.prompt);
    computed_.Observe(ending.prompt - ending.reuse.reused);
    output_.Observe(ending.output);
    longest_output_.Observe(ending.output);
    max_tokens_.Observe(ending.max_tokens);
  }

  void show(const Load& load, double /*now*/) override {
    running_.Set(load.gauges.running);
    waiting_.Set(load.gauges.waiting);
    usage_.Set(static_cast<double>(load.gauges.held_blocks) / engine_.blocks);
  }

 private:
  Histogram& seconds(const std::string& name, const std::string& help) const {
    return make_.histogram(name + "_seconds", help, request_bounds());
  }
  Histogram& tokens(const std::string& name, const std::string& help) const {
    return make_.histogram("request_" + name + "_tokens", help, lengths_);
  }

  const SeriesMaker make_;
  const Bounds lengths_;
  const engine::Settings& engine_;
  std::vector<Counter*> ended_;  // by `Ending::Reason`

  Gauge& running_ = make_.gauge("num_requests_running", "Requests in the batch.");
  Gauge& waiting_ = make_.gauge("num_requests_waiting", "Requests that wait to run.");
  Gauge& usage_ = make_.gauge("kv_cache_usage_perc", "Share of KV blocks that requests hold.");

  Counter& prompt_tokens_ = make_.counter("prompt_tokens_total", "Prompt tokens, cached or not.");
  Counter& output_tokens_ = make_.counter("generation_tokens_total", "Tokens generated.");
  Counter& queries_ = make_.counter("prefix_cache_queries_total", "Prompt tokens looked up.");
  Counter& hits_ = make_.counter("prefix_cache_hits_total", "Prompt tokens found in the cache.");
  Counter& preemptions_ = make_.counter("num_preemptions_total", "Pre-emptions.");
  Counter& drafts_ = make_.counter("spec_decode_num_drafts_total", "Rounds of speculation.");
  Counter& draft_tokens_ = make_.counter("spec_decode_num_draft_tokens_total", "Tokens drafted.");
  Counter& accepted_tokens_ =
      make_.counter("spec_decode_num_accepted_tokens_total", "Draft tokens accepted.");

  Histogram& first_token_ = make_.histogram(
      "time_to_first_token_seconds", "From arrival to the first token.", first_token_bounds());
  Histogram& gap_ =
      make_.histogram("inter_token_latency_seconds", "Between two outputs.", gap_bounds());
  Histogram& per_token_ = make_.histogram("request_time_per_output_token_seconds",
                                          "A request's mean time for a token.", gap_bounds());
  Histogram& pass_tokens_ =
      make_.histogram("iteration_tokens_total", "Tokens in a pass.", pass_bounds());
  Histogram& whole_ = seconds("e2e_request_latency", "From arrival to the last token.");
  Histogram& queue_ = seconds("request_queue_time", "From arrival to admission.");
  Histogram& prefill_ = seconds("request_prefill_time", "From admission to the first token.");
  Histogram& decode_ = seconds("request_decode_time", "From the first token to the last.");
  Histogram& inference_ = seconds("request_inference_time", "From admission to the last token.");
  Histogram& prompt_ = tokens("prompt", "Length of a prompt.");
  Histogram& computed_ = tokens("prefill_kv_computed", "Its tokens that were not cached.");
  Histogram& output_ = tokens("generation", "Length of an output.");
  Histogram& longest_output_ = tokens("max_num_generation", "A request's longest output.");
  Histogram& max_tokens_ = tokens("params_max", "A request's max_tokens.");
};

}  // namespace

std::unique_ptr<Series> make_vllm_series(prometheus::Registry& registry,
                                         const Series::Subject& subject) {
  return std::make_unique<VllmSeries>(registry, subject);
}

}  // namespace servecast::live::serve
