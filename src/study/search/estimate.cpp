#include "study/search/estimate.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "study/value_json.h"

namespace servecast::study::search {
namespace {

/// How far a real run may beat the steady state.
constexpr double kSlack = 1.15;
constexpr double kInstantMs = 1e-6;
constexpr double kMostBatch = 65'536;

/// Times passes of one shape.
class Stopwatch {
 public:
  explicit Stopwatch(const cluster::PoolSettings& settings)
      : engine_(settings.engine), timer_(settings.make_timer()) {}

  double step_ms(double batch, double context) {
    const std::vector<double>& accepted = engine_.speculation.acceptance_rates;
    const std::int64_t requests = std::llround(std::ceil(batch / engine_.pipeline_stages));
    timing::PassLoad load{.decode_requests = requests,
                          .decode_context = std::llround(requests * context),
                          .draft_tokens = requests * std::ssize(accepted)};
    return time(load, engine_.attention_dp) /
           std::accumulate(accepted.begin(), accepted.end(), 1.0);
  }

  /// For each of `prompts` alike that every one of `ranks` prefills, in chunks of `budget`.
  double prefill_ms(Demand::Prompt prompt, Tokens budget, int prompts = 1, int ranks = 1) {
    double ms = 0;
    for (Tokens start = std::min(prompt.reusable, prompt.length - 1); start < prompt.length;) {
      const Tokens end = start + std::min(budget, prompt.length - start);
      timing::PassLoad load;
      for (int i = 0; i < prompts; ++i) load.add_chunk(start, end);
      ms += time(load, ranks);
      start = end;
    }
    return ms / prompts;
  }

 private:
  double time(timing::PassLoad& load, int busy_ranks) {
    load.group_tokens = load.tokens() * busy_ranks;
    const std::chrono::duration<double, std::milli> pass = timer_->pass_time(load);
    return std::max(pass.count(), kInstantMs);
  }

  const engine::Settings& engine_;
  std::unique_ptr<timing::PassTimer> timer_;
};

/// The largest that the search may give it.
Tokens batch_budget(const Space& space, const Branch& branch, std::size_t pool,
                    const Shape& shape) {
  const std::string key = branch.scenario.engine.workers[pool].key("scheduler.max_batched_tokens");
  const std::vector<Dimension>& knobs = space.question().knobs;
  const auto knob = std::ranges::find(knobs, key, &Dimension::key);
  const std::int64_t budget =
      knob == knobs.end() ? shape.pool.max_batched_tokens
                          : knob->domain.at(knob->domain.size() - 1).as_integer().value_or(1);
  return static_cast<Tokens>(std::max<std::int64_t>(budget, 256));
}

/// The share of requests within a bound, if the typical one takes `ms`. It leans to the hopeful.
double share_within(double ms, const std::optional<double>& bound_ms, double sharpness) {
  return bound_ms ? 1 / (1 + std::pow(ms / *bound_ms, sharpness) / 20) : 1;
}

}  // namespace

double Estimator::Speed::step_ms(double batch) const {
  const auto above = std::lower_bound(batches.begin(), batches.end() - 1, batch) - batches.begin();
  if (above == 0) return steps_ms.front();
  const double share = (batch - batches[above - 1]) / (batches[above] - batches[above - 1]);
  return steps_ms[above - 1] + (share * (steps_ms[above] - steps_ms[above - 1]));
}

/// A fleet with `batch` requests decoding on each rank.
class Estimator::Fleet {
 public:
  Fleet(const Demand& demand, const Speed& prefill, const Speed& decode,
        std::array<int, 2> replicas)
      : demand_(demand),
        prefill_(prefill),
        decode_(decode),
        is_shared_(replicas.back() == 0),
        prefill_ranks_(prefill.ranks * replicas.front()),
        ranks_(is_shared_ ? prefill_ranks_ : decode.ranks * replicas.back()) {}

  double tpot_ms(double batch) const {
    const double others = is_shared_ ? std::max(batch - 1, 0.0) : 0;
    return decode_.step_ms(batch) + (others * prefill_.prefill_ms / demand_.output_tokens);
  }
  /// Requests a millisecond.
  double rate(double batch, double prefill_ms) const {
    const double decode_ms = demand_.output_tokens * decode_.step_ms(batch) / batch;
    return is_shared_ ? ranks_ / (decode_ms + prefill_ms)
                      : std::min(ranks_ / decode_ms, prefill_ranks_ / prefill_ms);
  }
  double rate(double batch) const { return rate(batch, prefill_.prefill_ms); }
  double capacity() const { return rate(decode_.batch_limit); }
  double most_rate() const { return kSlack * rate(decode_.batch_limit, prefill_.least_prefill_ms); }
  double places() const { return ranks_ * decode_.batch_limit; }
  double prefill_rate() const { return prefill_ranks_ / prefill_.prefill_ms; }
  double idle_ttft_ms() const { return prefill_.idle_ttft_ms; }

  /// As in a queue with one server and steady service.
  double queue_ms(double per_ms) const {
    const double busy = std::min(per_ms / prefill_rate(), 0.98);
    return prefill_.prefill_ms * busy / (2 * (1 - busy));
  }

  /// The smallest batch at which the fleet serves `per_ms`, or as near as it can.
  double batch_for_rate(double per_ms) const {
    const double wanted = std::min(per_ms, capacity() * (1 - 1e-9));
    return solve([&](double batch) { return rate(batch) >= wanted; });
  }
  double batch_for_slots(double slots) const {
    const double saturated = capacity() * (1 - 1e-9);
    return solve([&](double batch) {
      const double per_ms = rate(batch);
      const double cycle_ms =
          idle_ttft_ms() + (demand_.output_tokens * tpot_ms(batch)) + demand_.think_ms;
      return per_ms >= saturated || per_ms * cycle_ms >= slots;
    });
  }

 private:
  template <typename Enough>
  double solve(Enough is_enough) const {
    double low = 1e-3;
    double high = decode_.batch_limit;
    for (int i = 0; i < 13; ++i) {
      const double middle = std::sqrt(low * high);
      (is_enough(middle) ? high : low) = middle;
    }
    return high;
  }

  const Demand& demand_;
  const Speed& prefill_;
  const Speed& decode_;
  bool is_shared_;  // one pool does both
  double prefill_ranks_;
  double ranks_;
};

Estimator::Estimator(const Space& space, Runner& runner) : space_(space) {
  std::map<std::string, const Demand*> by_traffic;
  for (const Branch& branch : space.branches()) {
    const config::Value* traffic = branch.scenario.written.find_path("traffic");
    const Demand*& demand = by_traffic[traffic ? to_json(*traffic) : ""];
    if (!demand) demand = &measured_.emplace_back(measure_demand(branch.scenario, runner));
    demands_.push_back(demand);
    std::array<std::vector<Speed>, 2>& speeds = speeds_.emplace_back();
    for (std::size_t pool = 0; pool < branch.pools.size(); ++pool)
      for (const Shape& shape : branch.pools[pool])
        speeds.at(pool).push_back(shape.problem.empty() ? time_shape(branch, pool, shape, *demand)
                                                        : Speed{});
  }
  if (const Question& question = space.question(); question.has_load_knob)
    measured_load_ = question.knobs.front().domain.number_at(space.first_guess(0).front());
}

Estimator::Speed Estimator::time_shape(const Branch& branch, std::size_t pool, const Shape& shape,
                                       const Demand& demand) const {
  Stopwatch watch(shape.settings);
  const engine::Settings& engine = shape.settings.engine;
  Speed speed{.ranks = static_cast<double>(shape.pool.layout.attention_data)};
  const double held = std::max(demand.context_tokens - demand.reusable_tokens, 1.0);
  speed.batch_limit = std::clamp(shape.pool.pool_tokens() / held, 1.0,
                                 std::min<double>(shape.pool.max_sequences, kMostBatch));
  for (double batch = 1; speed.batches.empty() || speed.batches.back() < speed.batch_limit;
       batch = std::ceil(batch * 1.3)) {
    speed.batches.push_back(batch);
    speed.steps_ms.push_back(watch.step_ms(batch, demand.context_tokens));
  }
  if (pool > 0) return speed;

  const Tokens budget = batch_budget(space_, branch, pool, shape);
  const auto length = static_cast<Tokens>(std::ceil(demand.input_tokens));
  const Demand::Prompt warm{length, static_cast<Tokens>(demand.reusable_tokens)};
  const Demand::Prompt typical{length, warm.reusable / 2};
  const int together = std::clamp(budget / std::max(length - warm.reusable, 1), 1,
                                  std::min(shape.pool.max_sequences, 64));
  const int ranks = engine.attention_dp;
  speed.idle_ttft_ms = watch.prefill_ms(typical, budget);
  speed.least_prefill_ms = watch.prefill_ms(warm, budget, together, ranks) / engine.pipeline_stages;
  speed.prefill_ms = watch.prefill_ms(typical, budget, together, ranks) / engine.pipeline_stages;
  if (branch.pools.size() > 1) return speed;
  // A pass that prefills also decodes. Ranks in lock step wait for each other's prefills.
  const auto beside_decode = [&](double ms) {
    return std::max(ms - speed.steps_ms.front(), ms / 2);
  };
  speed.least_prefill_ms = beside_decode(speed.least_prefill_ms);
  speed.prefill_ms = std::sqrt(beside_decode(speed.prefill_ms) * speed.idle_ttft_ms * ranks /
                               engine.pipeline_stages);
  return speed;
}

double Estimator::load_factor(const Point& point) const {
  const Question& question = space_.question();
  if (!question.has_load_knob) return 1;
  if (!question.load_is_relative())
    return question.knobs.front().domain.number_at(point.knobs.front()) / measured_load_;
  const std::size_t last = space_.branches()[point.branch].pools.size() - 1;
  return space_.relative_concurrency(point, space_.shape(point, last).pool) / demand(point).slots;
}

Estimate Estimator::estimate(const Point& point) const {
  const Branch& branch = space_.branches()[point.branch];
  const Demand& traffic = demand(point);
  const std::size_t last = branch.pools.size() - 1;
  const Speed& decode = speeds_[point.branch].at(last)[point.shapes.at(last)];
  const Fleet fleet(traffic, speeds_[point.branch].front()[point.shapes.front()], decode,
                    point.replicas);
  const double factor = load_factor(point);
  const double requests = std::max(traffic.requests * (traffic.grows_with_load ? factor : 1), 1.0);
  const double slots = std::min(traffic.slots * factor, requests);
  const double offered = traffic.per_second * factor / 1000;

  const double batch = slots > 0 ? fleet.batch_for_slots(slots) : fleet.batch_for_rate(offered);
  const double rate = fleet.rate(batch);
  Estimate result{.user_tok_s = 1000 / decode.step_ms(batch),
                  .tpot_ms = fleet.tpot_ms(batch),
                  .utilization = offered / fleet.capacity(),
                  .most_rps = 1000 * fleet.most_rate(),
                  .least_tpot_ms = decode.steps_ms.front() / 2};
  const double decode_ms = traffic.output_tokens * result.tpot_ms;
  if (slots > 0) {
    if (slots > 0.03 * requests)
      result.opening_ms = (slots - (0.03 * requests)) / fleet.prefill_rate();
    result.queue_ms =
        std::max(0.0, (slots / rate) - traffic.think_ms - decode_ms - fleet.idle_ttft_ms());
  } else {
    const double span_ms = requests / offered;
    result.queue_ms = fleet.queue_ms(offered) + std::max(0.0, ((requests / rate) - span_ms) / 2);
    result.is_swamped =
        requests - (fleet.most_rate() * span_ms) > fleet.places() + (3 * std::sqrt(requests));
  }
  result.ttft_ms = fleet.idle_ttft_ms() + result.queue_ms;
  result.e2e_ms = result.ttft_ms + decode_ms;
  const double duration_ms = (requests / rate) + (decode_ms * (slots > 0 ? 0.4 : 1));
  result.output_tok_s = 1000 * requests * traffic.output_tokens / duration_ms;

  // A closed loop opens with all its requests at once.
  const config::Sla& sla = branch.scenario.sla;
  const double late =
      sla.ttft_ms ? std::max(0.0, slots - (*sla.ttft_ms * fleet.prefill_rate())) : 0;
  result.good_tok_s = result.output_tok_s * (1 - (0.9 * late / requests)) *
                      share_within(result.ttft_ms, sla.ttft_ms, 4) *
                      share_within(result.tpot_ms, sla.itl_ms, 20) *
                      share_within(result.e2e_ms, sla.e2e_ms, 12);
  return result;
}

double Estimator::idle_ttft_ms(const Point& point, double percentile) const {
  const Speed& speed = speeds_[point.branch].front()[point.shapes.front()];
  if (percentile == Limit::kMean) return speed.least_prefill_ms;
  const auto [known, is_new] = speed.idle_at.try_emplace(percentile);
  if (!is_new) return known->second;
  const Shape& shape = space_.shape(point, 0);
  const Tokens budget = batch_budget(space_, space_.branches()[point.branch], 0, shape);
  return known->second =
             Stopwatch(shape.settings).prefill_ms(demand(point).prompt_at(percentile), budget) /
             shape.settings.engine.pipeline_stages;
}

double Estimator::idle_tpot_ms(const Point& point) const {
  const std::size_t last = space_.branches()[point.branch].pools.size() - 1;
  return speeds_[point.branch].at(last)[point.shapes.at(last)].steps_ms.front();
}

double Estimator::gpus_for_load() const {
  double fewest = 0;
  for (std::uint32_t index = 0; index < speeds_.size(); ++index) {
    const Demand& traffic = *demands_[index];
    const std::vector<Shape>& shapes = space_.branches()[index].pools.front();
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      if (!shapes[i].problem.empty()) continue;
      const Speed& speed = speeds_[index].front()[i];
      const Fleet one(traffic, speed, speed, {1, 0});
      const double workers =
          std::max({traffic.per_second / 1000 / one.capacity(), traffic.slots / one.places(), 1.0});
      if (fewest == 0 || workers * shapes[i].gpus < fewest) fewest = workers * shapes[i].gpus;
    }
  }
  return fewest;
}

}  // namespace servecast::study::search
