#include "timing/fitted.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "timing/pass_model.h"

namespace servecast::timing {
namespace {

/// A smooth maximum. `std::hypot` guards against overflow, at several times the cost.
double blend(double a, double b) { return std::sqrt(a * a + b * b); }

/// The terms that depend on how many tokens a pass has, and not on where they stand.
struct BatchTerms {
  double gemms_us = 0;
  double activations_us = 0;
  double logits_us = 0;
  double recurrent_us = 0;
  double experts_us = 0;
  double communication_us = 0;

  double sum_us() const {
    return (gemms_us + activations_us) + (logits_us + recurrent_us) +
           (experts_us + communication_us);
  }
};

inline double experts_us(const ExpertCosts& costs, double group_tokens) {
  if (costs.local_experts == 0) return 0;
  const double picks_per_expert = group_tokens * costs.picks_per_expert;
  const double share_hit = picks_per_expert / (1 + picks_per_expert);  // routing is skewed
  const double mean_hit = costs.local_experts * share_hit;
  const double hit = std::min(costs.local_experts,
                              mean_hit + costs.imbalance * std::sqrt(mean_hit * (1 - share_hit)));
  const double picks = group_tokens * costs.local_picks;
  return blend(hit * costs.read_us, picks * costs.math_us + hit * costs.padding_us) +
         picks * costs.routing_us;
}

inline BatchTerms batch_terms(const PassModel& model, const PassLoad& load) {
  const double prompt_tokens = load.prefill_tokens * model.prompt_share;
  const double tokens = prompt_tokens + load.decode_requests + load.draft_tokens;
  // Each draft is sampled, and keeps a recurrent state, as if it were a request.
  const auto requests =
      static_cast<double>(std::ssize(load.chunks) + load.decode_requests + load.draft_tokens);
  const CommunicationCosts& link = model.communication;
  return {.gemms_us = blend(model.gemms.read_us, tokens * model.gemms.math_us),
          .activations_us = tokens * model.activation_token_us,
          .logits_us = blend(model.logits.read_us, requests * model.logits.math_us) +
                       requests * model.sampling_request_us,
          .recurrent_us =
              requests * model.recurrent_request_us + prompt_tokens * model.recurrent_token_us,
          .experts_us = experts_us(model.experts, std::max(load.group_tokens, load.tokens())),
          .communication_us = link.start_us + tokens * link.token_us +
                              link.step_us * tokens / (tokens + link.half_step_tokens)};
}

inline double decode_attention_us(const PassModel& model, const PassLoad& load) {
  double us = model.whole_context.decode_token_us * load.decode_context;
  for (const Reach& window : model.windows)
    us += window.decode_token_us *
          std::min(load.decode_context, load.decode_requests * window.tokens);
  return us;
}

/// The pairs among the first `tokens` of a sequence, when each sees at most `window` others.
double pairs(double tokens, double window) {
  const double seen = std::min(tokens, window);
  return seen * (tokens - seen / 2);
}

inline double prefill_attention_us(const PassModel& model, const PassLoad& load) {
  double us = 0;
  for (const Chunk& chunk : load.chunks) {
    const double start = chunk.start;
    const double end = chunk.end;
    us += model.whole_context.prefill_pair_us * (end * end - start * start) / 2;
    for (const Reach& window : model.windows)
      us += window.prefill_pair_us * (pairs(end, window.tokens) - pairs(start, window.tokens));
  }
  return us;
}

/// A decode pass is `base + slope * context`, all in fixed point, so that a ramp is exact.
class FittedTimer final : public PassTimer {
 public:
  explicit FittedTimer(PassModel model)
      : model_(std::move(model)), slope_(fine_from_us(model_.whole_context.decode_token_us)) {
    for (const Reach& window : model_.windows)
      windows_.push_back({window.tokens, fine_from_us(window.decode_token_us)});
  }

  FineDuration pass_time(const PassLoad& load) override {
    if (!load.chunks.empty())
      return fine_from_us(with_host_us(model_, load, device_us(model_, load)));
    return decode_time(load);
  }

  Ramp decode_ramp(const PassLoad& load) override {
    const std::int64_t batch = load.decode_requests;
    Ramp ramp{.first = decode_time(load), .step = slope_ * batch, .passes = kEndlessRamp};
    for (const Window& window : windows_) {
      const std::int64_t room = batch * window.tokens - load.decode_context;
      if (room <= 0) continue;
      ramp.step += window.slope * batch;
      ramp.passes = std::min(ramp.passes, room / batch + 1);
    }
    return ramp;
  }

 private:
  struct Window {
    std::int64_t tokens;
    FineDuration slope;
  };
  struct Base {
    std::int64_t batch = 0;
    std::int64_t drafts = 0;
    std::int64_t group_tokens = 0;
    FineDuration time{};
  };

  FineDuration decode_time(const PassLoad& load) {
    FineDuration time = base(load) + slope_ * load.decode_context;
    for (const Window& window : windows_)
      time += window.slope * std::min(load.decode_context, load.decode_requests * window.tokens);
    return time;
  }

  FineDuration base(const PassLoad& load) {
    const Base& known = slot(load);
    if (known.batch == load.decode_requests && known.drafts == load.draft_tokens &&
        known.group_tokens == load.group_tokens) [[likely]] {
      return known.time;
    }
    // The cache grows with use, since most workers of a huge fleet see few batch sizes.
    if (++misses_ > bases_.size() && bases_.size() < kMaxSlots) bases_.resize(8 * bases_.size());
    const FineDuration time = fine_from_us(model_.floor_us + batch_terms(model_, load).sum_us());
    slot(load) = {load.decode_requests, load.draft_tokens, load.group_tokens, time};
    return time;
  }

  // Without attention DP the two counts are equal, and the slot is the batch's own.
  Base& slot(const PassLoad& load) {
    const auto key = static_cast<std::size_t>(38 * load.decode_requests - 37 * load.group_tokens);
    return bases_[key & (bases_.size() - 1)];
  }

  static constexpr std::size_t kMaxSlots = 512;
  PassModel model_;
  FineDuration slope_;
  std::vector<Window> windows_;
  std::vector<Base> bases_ = std::vector<Base>(1);
  std::size_t misses_ = 0;
};

/// The target's pass, then the drafter's steps. The first step sees all of the pass's tokens, to
/// fill the drafter's cache; each later one sees a token per request.
class DraftingTimer final : public PassTimer {
 public:
  DraftingTimer(std::unique_ptr<PassTimer> target, PassModel drafter,
                const model::Drafter& settings)
      : target_(std::move(target)),
        drafter_(std::move(drafter)),
        at_once_(settings.drafts_at_once()),
        drafts_(settings.drafts) {}

  FineDuration pass_time(const PassLoad& load) override {
    FineDuration time = target_->pass_time(load) + drafter_.pass_time(load);
    if (later_steps() > 0) time += drafter_.pass_time(later_step(load)) * later_steps();
    return time;
  }

  Ramp decode_ramp(const PassLoad& load) override {
    Ramp ramp = target_->decode_ramp(load);
    const auto add = [&](const Ramp& steps, int count) {
      ramp.first += steps.first * count;
      ramp.step += steps.step * count;
      ramp.passes = std::min(ramp.passes, steps.passes);
    };
    add(drafter_.decode_ramp(load), 1);
    add(drafter_.decode_ramp(later_step(load)), later_steps());
    return ramp;
  }

 private:
  int later_steps() const { return at_once_ ? 0 : drafts_ - 1; }

  static PassLoad later_step(const PassLoad& load) {
    PassLoad step{.decode_requests = load.decode_requests + std::ssize(load.chunks),
                  .decode_context = load.decode_context};
    for (const Chunk& chunk : load.chunks) step.decode_context += chunk.end;
    step.group_tokens = load.group_tokens * step.decode_requests / load.tokens();
    return step;
  }

  std::unique_ptr<PassTimer> target_;
  FittedTimer drafter_;
  bool at_once_;
  int drafts_;
};

}  // namespace

double device_us(const PassModel& model, const PassLoad& load) {
  return model.floor_us + batch_terms(model, load).sum_us() + decode_attention_us(model, load) +
         prefill_attention_us(model, load);
}

// A pass with prompt tokens has no whole CUDA graph, so the host's launches can hold the GPU up.
double with_host_us(const PassModel& model, const PassLoad& load, double gpu_us) {
  const double host_us =
      load.tokens() <= model.piecewise_tokens ? model.piecewise_host_us : model.host_us;
  return std::sqrt(blend(gpu_us * gpu_us, host_us * host_us));
}

std::unique_ptr<PassTimer> with_drafter(std::unique_ptr<PassTimer> target,
                                        const model::Setup& setup, const Constants& constants) {
  const std::optional<model::Setup> drafter = model::drafter_setup(setup);
  if (!drafter) return target;
  return std::make_unique<DraftingTimer>(std::move(target), fold(*drafter, constants),
                                         setup.drafter);
}

std::unique_ptr<PassTimer> make_fitted_timer(const model::Setup& setup,
                                             const Constants& constants) {
  return with_drafter(std::make_unique<FittedTimer>(fold(setup, constants)), setup, constants);
}

FrontEnd fitted_front_end(Backend backend, bool disaggregated, const Constants& constants) {
  double base_ms = constants.vllm_front_end_ms;
  if (backend == Backend::kSglang) base_ms = constants.sglang_front_end_ms;
  if (backend == Backend::kTrtllm) base_ms = constants.trtllm_front_end_ms;
  // A router takes the place of the engine's own server.
  if (disaggregated) base_ms = constants.disaggregated_front_end_ms;
  return {.base_ms = base_ms, .per_prompt_token_ms = constants.front_end_token_us / 1000};
}

std::vector<PassTerm> explain_pass(const model::Setup& setup, const PassLoad& load,
                                   const Constants& constants) {
  const PassModel model = fold(setup, constants);
  const BatchTerms batch = batch_terms(model, load);
  std::vector<PassTerm> terms;
  const auto add = [&](std::string_view name, double us) {
    if (us > 0) terms.push_back({name, us / 1000});
  };
  add("kernel_floors", model.floor_us);
  add("gemms", batch.gemms_us);
  add("activations", batch.activations_us);
  add("logits_and_sampling", batch.logits_us);
  add("decode_attention", decode_attention_us(model, load));
  add("prefill_attention", prefill_attention_us(model, load));
  add("recurrent_layers", batch.recurrent_us);
  add("experts", batch.experts_us);
  add("communication", batch.communication_us);
  const double gpu_us = device_us(model, load);
  if (!load.chunks.empty()) add("host", with_host_us(model, load, gpu_us) - gpu_us);
  const FineDuration drafting =
      make_fitted_timer(setup, constants)->pass_time(load) - FittedTimer(model).pass_time(load);
  add("drafter", 1000 * to_ms(drafting));
  return terms;
}

}  // namespace servecast::timing
