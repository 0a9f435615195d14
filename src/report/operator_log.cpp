#include "report/operator_log.h"

#include <algorithm>
#include <utility>

#include "timing/operators/model.h"

namespace servecast::report {

OperatorLog::OperatorLog(const Setup& setup) : pools_(setup.roles.size()) {
  for (std::size_t i = 0; i < pools_.size(); ++i)
    if (const auto& model = setup.roles[i].operators) pools_[i].tally.emplace(model);
}

OperatorLog::Pool& OperatorLog::pool_of(const cluster::Rank& rank) {
  Pool& pool = rank.role == engine::Role::kPrefill ? pools_.front() : pools_.back();
  if (pool.skipped.size() <= rank.index) pool.skipped.resize(rank.index + 1);
  return pool;
}

// The pass that ends after a stretch has the same batch as those in it.
void OperatorLog::on_pass_end(const cluster::Rank& rank, const engine::Pass& pass, FineTime /*end*/,
                              FineTime /*received*/) {
  Pool& pool = pool_of(rank);
  const std::int64_t skipped = std::exchange(pool.skipped[rank.index], 0);
  if (pool.tally && pass.load.tokens() > 0)
    pool.tally->add(pass.load, pass.load.chunks.empty() ? skipped : 0);
}

void OperatorLog::on_stretch(const cluster::Rank& rank, const cluster::Stretch& stretch) {
  pool_of(rank).skipped[rank.index] += stretch.passes;
}

std::vector<timing::OperatorTime> OperatorLog::times() const {
  std::vector<timing::OperatorTime> times;
  for (const Pool& pool : pools_)
    if (pool.tally)
      for (const timing::OperatorTime& time : pool.tally->totals()) add_time(times, time);
  return times;
}

std::optional<OperatorLog::Power> OperatorLog::power() const {
  if (!std::ranges::all_of(pools_, [](const Pool& pool) { return pool.tally.has_value(); }))
    return std::nullopt;
  const auto has_power = [](const Pool& pool) {
    return pool.tally && pool.tally->model().has_power();
  };
  if (std::ranges::none_of(pools_, has_power)) return Power{};
  timing::Cost sum;
  double joules = 0;
  for (const Pool& pool : pools_) {
    if (!pool.tally) continue;
    // A pass is counted once for a rank's GPUs, and for all stages of a pipeline.
    const model::Layout& layout = pool.tally->model().setup().layout;
    for (const timing::OperatorTime& time : pool.tally->totals()) {
      sum = sum + time.cost;
      joules += time.cost.energy_wms / 1000 * layout.tensor * layout.prefill_context;
    }
  }
  return Power{power_coverage(sum), watts_of(sum), joules};
}

double power_coverage(const timing::Cost& cost) {
  return cost.ms > 0 ? std::min(cost.powered_ms / cost.ms, 1.0) : 0;
}

std::optional<double> watts_of(const timing::Cost& cost) {
  if (power_coverage(cost) < OperatorLog::kLeastCoverage) return std::nullopt;
  return cost.energy_wms / cost.ms;
}

std::string_view origin_of(const timing::Cost& cost) {
  const double slack_ms = 1e-9 * cost.ms;
  if (cost.borrowed_ms + cost.modelled_ms <= slack_ms) return "measured";
  if (cost.borrowed_ms >= cost.ms - slack_ms) return "borrowed";
  return cost.modelled_ms >= cost.ms - slack_ms ? "modelled" : "mixed";
}

std::vector<PhaseTimes> phase_times(const OperatorLog& log) {
  std::vector<timing::OperatorTime> times = log.times();
  std::ranges::sort(times, {}, &timing::OperatorTime::name);
  std::vector<PhaseTimes> phases = {{"prefill"}, {"decode"}};
  for (const timing::OperatorTime& time : times) {
    PhaseTimes& phase = phases.at(static_cast<std::size_t>(time.phase));
    phase.operators.push_back(time);
    phase.sum.add(time);
  }
  std::erase_if(phases, [](const PhaseTimes& phase) { return phase.operators.empty(); });
  return phases;
}

std::string full_name(const timing::OperatorTime& time) {
  return std::string(time.phase == timing::Phase::kPrefill ? "context_" : "generation_")
      .append(time.name);
}

}  // namespace servecast::report
