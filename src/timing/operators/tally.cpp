#include "timing/operators/tally.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "timing/operators/model.h"
#include "timing/simple_timers.h"

namespace servecast::timing {

void OperatorTime::add(const OperatorTime& other) {
  cost = cost + other.cost;
  bound = bound + other.bound;
  bound_ms += other.bound_ms;
  tables.insert(other.tables.begin(), other.tables.end());
}

void add_time(std::vector<OperatorTime>& times, const OperatorTime& time) {
  const auto same = std::ranges::find_if(times, [&](const OperatorTime& known) {
    return known.phase == time.phase && known.name == time.name;
  });
  if (same == times.end()) {
    times.push_back(time);
  } else {
    same->add(time);
  }
}

OperatorTally::OperatorTally(std::shared_ptr<const OperatorModel> model)
    : model_(std::move(model)), weights_(OperatorModel::kTerms) {
  if (model::drafter_setup(model_->setup()))
    drafter_ = with_drafter(make_fixed_timer(0, 0), model_->setup(), model_->constants());
}

void OperatorTally::add_term(std::size_t index, const Size& size, double passes) {
  const std::optional<Lattice>& lattice = model_->term(index).ms;
  if (!lattice) return;
  std::vector<double>& weights = weights_[index];
  weights.resize(lattice->knots());
  lattice->around(size, [&](std::size_t knot, double weight) { weights[knot] += passes * weight; });
}

void OperatorTally::add(const PassLoad& load, std::int64_t before) {
  const double passes = 1.0 + before;
  model_->for_batch_terms(
      load, [&](std::size_t index, const Size& size) { add_term(index, size, passes); });
  if (drafter_) {
    PassLoad mean = load;
    mean.decode_context -= load.decode_requests * before / 2;
    drafter_ms_.at(load.chunks.empty() ? 1 : 0) += passes * to_ms(drafter_->pass_time(mean));
  }
  if (load.decode_requests == 0) return;
  // Back through the cells of contexts, within each of which time is linear.
  const auto requests = static_cast<double>(load.decode_requests);
  double context = load.decode_context / requests;
  for (double left = passes; left > 0 && context >= 0;) {
    const Axis& axis = OperatorModel::kContexts;
    const double count =
        std::min(left, std::floor(context - axis.size_at(axis.place_of(context).knot)) + 1);
    add_term(OperatorModel::kDecodeAttention, {requests, context - (count - 1) / 2}, count);
    context -= count;
    left -= count;
  }
}

std::vector<OperatorTime> OperatorTally::totals() const {
  std::vector<OperatorTime> times;
  for (std::size_t index = 0; index < weights_.size(); ++index) {
    const OperatorModel::Term& term = model_->term(index);
    if (weights_[index].empty() || !term.ms) continue;
    for (const Operator& one : term.operators) {
      OperatorTime time{.phase = one.phase,
                        .name = one.name,
                        .tables = {one.kernel.tables.begin(), one.kernel.tables.end()}};
      for (std::size_t knot = 0; knot < weights_[index].size(); ++knot) {
        const double weight = weights_[index][knot];
        if (weight == 0) continue;
        const Size size = term.ms->size_at(knot);
        const Bound bound = one.kernel.bound(size);
        time.add({one.phase, one.name, one.kernel.cost(size) * weight, bound * weight,
                  bound.ms() * weight});
      }
      add_time(times, time);
    }
  }
  for (const Phase phase : {Phase::kPrefill, Phase::kDecode})
    if (const double ms = drafter_ms_.at(static_cast<std::size_t>(phase)); ms > 0)
      times.push_back({phase, kDrafterOperator, Cost::modelled(ms)});
  return times;
}

}  // namespace servecast::timing
