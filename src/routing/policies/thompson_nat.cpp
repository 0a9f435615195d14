// The contextual bandit of NVIDIA's NeMo Agent Toolkit, with its flaws. It differs in being seeded,
// in getting its hints, and in forgetting a prefix after an idle hour.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "routing/expiring_map.h"
#include "routing/policies/linear_bandit.h"
#include "routing/policies/policies.h"
#include "workload/draws.h"

namespace servecast::routing {
namespace {

using std::chrono::milliseconds;

constexpr std::array kLevels = {"LOW", "MEDIUM", "HIGH"};

/// A request's hints, in the three levels that the bandit knows. A missing one is the middle.
struct Job {
  explicit Job(const Call& call)
      : prefix(call.hints.prefix != 0 ? call.hints.prefix : mix(std::uint64_t{call.id} + 1)),
        reuse(std::max(0, call.hints.reuse_budget)) {
    const workload::Hints& hints = call.hints;
    if (hints.output_tokens > 0) osl_level = level(hints.output_tokens, 256, 1024);
    if (hints.interarrival_ms >= 0)
      urgency = std::array{1.5, 1.0, 0.6}.at(level(hints.interarrival_ms, 100, 500));
  }

  static std::size_t level(double value, double medium, double high) {
    return (value >= medium ? 1 : 0) + (value >= high ? 1 : 0);
  }
  double decode_cost() const { return static_cast<double>(osl_level) + 1; }

  std::uint64_t prefix;
  int reuse;
  std::size_t osl_level = 1;
  double urgency = 1;
};

/// A job on one worker.
struct Prospect {
  double overlap = 0;
  double prefill_cost = 0;
  double load_factor = 0;
  double score = 0;
  LinearBandit::Features features{};
};
constexpr std::size_t kWorkFeature = 4;

/// Of latency, by whether it is per token.
using Baselines = std::array<std::optional<double>, 2>;

struct Arm {
  LinearBandit bandit;
  double alpha = 1;
  double beta = 1;
  double overlap = 0;  // the latest
  double reward = 0;   // likewise
  double outstanding_work = 0;
  std::int64_t pending = 0;
  Baselines overall{};
  std::array<std::array<Baselines, 3>, 3> by_kind{};  // by levels of output and of prefill
};

struct Pending {
  Time at;
  TargetId target;
  std::uint64_t prefix;
  std::size_t osl_level;
  std::size_t prefill_level;
  LinearBandit::Features features;
};

struct Binding {
  TargetId target = kNoTarget;
  double work = 0;
};

class ThompsonNat final : public Policy {
 public:
  explicit ThompsonNat(const Context& context)
      : keys_(context.settings.keys.thompson_nat), fleet_(context.fleet), picker_(context.random) {}

  Needs needs() const override {
    return {.metrics_interval = milliseconds(1000), .events_interval = milliseconds(250)};
  }

  std::optional<Learning> learning() const override {
    Learning all = totals_;
    all.pending = std::ssize(pending_);
    all.prefixes = static_cast<std::int64_t>(bindings_.size());
    for (const Arm& arm : arms_) all.arms.push_back({arm.overlap, arm.reward, arm.alpha, arm.beta});
    return all;
  }

  void on_target(TargetId target) override {
    seen_.insert(target);
    const Arm fresh{LinearBandit(keys_.lints_lambda)};
    if (target >= arms_.size()) arms_.resize(target + 1, fresh);
    arms_[target] = fresh;
    std::erase_if(pending_, [&](const auto& entry) { return entry.second.target == target; });
    bindings_.for_each([&](Binding& binding) {
      if (binding.target == target) binding = {};
    });
  }

  Choice choose(const Call& call, const View& view) override {
    if (std::ssize(seen_) < keys_.min_workers) return Choice::hold(kNever);
    if (keys_.router_type == config::NatRouterType::kKvLoad)
      return {
          picker_.cheapest(view.eligible, [&](TargetId target) { return kv_usage(view, target); })};
    sweep(view.now);
    const Job job(call);
    const Binding* bound = bindings_.find(job.prefix);
    const TargetId last = bound ? bound->target : kNoTarget;
    const double temperature = std::clamp(keys_.temperature_base / (1 + job.reuse * job.urgency),
                                          keys_.temperature_min, keys_.temperature_max);
    prospects_.clear();
    chances_.clear();
    for (const TargetId target : view.eligible) {
      prospects_.push_back(appraise(call, job, view, target, last));
      chances_.push_back(prospects_.back().score / temperature);
    }
    const std::size_t winner = picker_.by_softmax(chances_);
    const TargetId target = view.eligible[winner];
    if (last != kNoTarget) ++(target == last ? totals_.sticky : totals_.switched);
    commit(call, job, target, prospects_[winner], view.now);
    if (keys_.traces_enabled) trace_decision(call, job, view, target);
    return {target};
  }

  // A request that was canceled sends no feedback, and so times out.
  void on_end(const Booking& booking, Fate fate, Time now) override {
    const auto entry = pending_.find(booking.call.id);
    if (entry == pending_.end() || fate == Fate::kCanceled || fate == Fate::kExpired) return;
    const Pending& pending = entry->second;
    Arm& arm = arms_[pending.target];
    const bool succeeded = fate == Fate::kCompleted;
    const std::size_t kind = booking.generated > 0 ? 1 : 0;
    const double latency_ms = to_ms(now - pending.at);
    const double metric = latency_ms / std::max(1, booking.generated);
    std::optional<double>& nearest = arm.by_kind[pending.osl_level][pending.prefill_level][kind];
    const double baseline =
        nearest.value_or(arm.overall[kind].value_or(global_[kind].value_or(std::max(1.0, metric))));
    const double reward = succeeded ? 1 / (1 + metric / std::max(baseline, 1e-9)) : 0;
    if (succeeded)
      for (std::optional<double>* mean : {&nearest, &arm.overall[kind], &global_[kind]})
        *mean = std::lerp(mean->value_or(metric), metric, keys_.latency_ema_alpha);
    learn(pending, reward);
    if (keys_.traces_enabled)
      trace(
          "feedback", entry->first, now,
          fmt::format(R"("wid":{},"latency_ms":{},"tokens_out":{},"metric":{},"per_tok":{},)"
                      R"("baseline_used":{},"baseline_after":{},"reward":{},"success":{},)"
                      R"("finish_reason":"{}")",
                      pending.target, latency_ms, booking.generated, metric, kind == 1, baseline,
                      nearest.value_or(baseline), reward, succeeded, succeeded ? "stop" : "error"));
    pending_.erase(entry);
  }

 private:
  static double kv_usage(const View& view, TargetId target) {
    const Load& load = view.loads[target];
    return load.metrics ? load.metrics->kv_usage : std::min(1.0, load.requests / 20.0);
  }

  Prospect appraise(const Call& call, const Job& job, const View& view, TargetId target,
                    TargetId last) {
    const Arm& arm = arms_[target];
    const std::optional<Metrics>& metrics = view.loads[target].metrics;
    const double usage = kv_usage(view, target);
    const auto queue = static_cast<double>(std::max(metrics ? metrics->waiting : 0, arm.pending));
    const double load = 1 + keys_.gpu_penalty_weight * usage + keys_.queue_penalty_weight * queue;
    const double overlap = view.weighted_blocks(target) / std::max(1, view.prompt_blocks);
    const double prefill =
        call.prompt.length * (1 - overlap) / keys_.prefill_token_scale * keys_.prefill_weight;
    Prospect prospect{.overlap = overlap,
                      .prefill_cost = prefill,
                      .features = {1, 1 / load, overlap, target == last ? 1.0 : 0.0,
                                   work_feature(arm), job.decode_cost() / 3, std::tanh(prefill),
                                   job.urgency / 1.5, std::tanh(0.25 * job.reuse)}};
    prospect.load_factor =
        1 / (load + keys_.outstanding_work_weight * arm.outstanding_work +
             (job.decode_cost() + prefill) *
                 (keys_.job_gpu_coupling_weight * usage + keys_.job_queue_coupling_weight * queue));

    RandomStream& random = picker_.random();
    const double wins = workload::standard_gamma(random, arm.alpha);
    const double losses = workload::standard_gamma(random, arm.beta);
    double score = arm.bandit.sample(prospect.features, keys_.lints_v, random) +
                   keys_.base_ts_weight / (1 + job.reuse * job.urgency) * wins / (wins + losses);
    if (job.reuse > 0 && target == last) {
      score += (keys_.affinity_base + keys_.affinity_reuse_weight * job.reuse +
                keys_.affinity_iat_weight * job.urgency) *
               (0.5 + 0.5 * overlap);
      prospect.load_factor = std::max(prospect.load_factor, keys_.sticky_load_floor);
    } else if (job.reuse > 0 && last != kNoTarget) {
      score -= keys_.switching_base + keys_.switching_reuse_penalty * job.reuse +
               keys_.switching_iat_penalty * job.urgency;
    }
    prospect.score = score * prospect.load_factor;
    return prospect;
  }

  static double work_feature(const Arm& arm) { return std::tanh(0.1 * arm.outstanding_work); }

  void commit(const Call& call, const Job& job, TargetId target, Prospect prospect, Time now) {
    Arm& arm = arms_[target];
    if (const Binding* old = bindings_.find(job.prefix)) unbind(*old);
    if (job.reuse > 0) {
      const double work = job.reuse * (job.decode_cost() + prospect.prefill_cost) * job.urgency;
      bindings_.use(job.prefix, now) = {target, work};
      arm.outstanding_work += work;
    } else {
      bindings_.erase(job.prefix);
    }
    prospect.features[kWorkFeature] = work_feature(arm);  // it learns what it did not score
    if (const auto stale = pending_.extract(call.id)) --arms_[stale.mapped().target].pending;
    pending_.emplace(call.id,
                     Pending{now, target, job.prefix, job.osl_level,
                             Job::level(prospect.prefill_cost, 0.25, 0.75), prospect.features});
    ++arm.pending;
    arm.overlap = prospect.overlap;
  }

  void unbind(const Binding& binding) {
    if (binding.target == kNoTarget) return;
    double& work = arms_[binding.target].outstanding_work;
    work = std::max(0.0, work - binding.work);
  }

  void learn(const Pending& pending, double reward) {
    Arm& arm = arms_[pending.target];
    --arm.pending;
    arm.reward = reward;
    arm.alpha += reward;
    arm.beta += 1 - reward;
    arm.bandit.learn(pending.features, reward, keys_.lints_forget_rate);
  }

  void sweep(Time now) {
    bindings_.expire(now, std::chrono::hours(1), kMostRemembered, [&](const Binding& binding) {
      unbind(binding);
      return true;
    });
    if (to_ms(now - swept_) < keys_.sweep_interval_seconds * 1000) return;
    swept_ = now;
    std::erase_if(pending_, [&](const auto& entry) {
      const auto& [id, pending] = entry;
      const double age = to_ms(now - pending.at) / 1000;
      if (age < keys_.timeout_seconds) return false;
      learn(pending, keys_.timeout_reward);
      ++totals_.timeouts;
      if (keys_.traces_enabled)
        trace("timeout", id, now,
              fmt::format(R"("wid":{},"reward":{},"age":{},"prefix_id":"{:016x}","osl":"{}",)"
                          R"("prefill_bin":"{}")",
                          pending.target, keys_.timeout_reward, age, pending.prefix,
                          kLevels.at(pending.osl_level), kLevels.at(pending.prefill_level)));
      return true;
    });
  }

  void trace_decision(const Call& call, const Job& job, const View& view, TargetId chosen) const {
    std::string workers;
    for (std::size_t i = 0; i < prospects_.size(); ++i) {
      const Prospect& prospect = prospects_[i];
      fmt::format_to(std::back_inserter(workers),
                     R"({}"{}":{{"score":{},"prob":{},"decode_cost":{},"prefill_cost":{},)"
                     R"("iat_factor":{},"overlap":{},"reuse_after":{},"load_mod":{}}})",
                     i == 0 ? "" : ",", view.eligible[i], prospect.score, chances_[i],
                     job.decode_cost(), prospect.prefill_cost, job.urgency, prospect.overlap,
                     job.reuse, prospect.load_factor);
    }
    trace("decision", call.id, view.now,
          fmt::format(R"("prefix_id":"{:016x}","chosen":{},"workers":{{{}}})", job.prefix, chosen,
                      workers));
  }

  void trace(std::string_view kind, workload::RequestId id, Time now, std::string_view rest) const {
    constexpr std::array kPools = {"", "prefill-", "decode-"};  // by `Stage`
    fleet_.trace(fmt::format(R"({{"ts":{},"kind":"{}","decision_id":"{}{}",{}}})",
                             to_ms(now) / 1000, kind,
                             kPools.at(static_cast<std::size_t>(fleet_.stage)), id, rest));
  }

  const config::ThompsonNat& keys_;
  const Fleet& fleet_;
  Picker picker_;
  std::set<TargetId> seen_;  // it starts once there have been enough, however many go again
  std::vector<Arm> arms_;    // by target
  Baselines global_{};
  ExpiringMap<Binding> bindings_;
  std::map<workload::RequestId, Pending> pending_;
  Time swept_{};
  Learning totals_;

  // By eligible target.
  std::vector<Prospect> prospects_;
  std::vector<double> chances_;
};

}  // namespace

std::unique_ptr<Policy> make_thompson_nat(const Context& context) {
  return std::make_unique<ThompsonNat>(context);
}

}  // namespace servecast::routing
