#include "study/search/context.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "model/layout.h"
#include "report/figures.h"
#include "study/traffic.h"

namespace servecast::study::search {

std::string over_context(const Space& space, const Goal& goal, const Estimator& estimator) {
  Tokens context = 0;
  Point roomiest;
  for (std::uint32_t branch = 0; branch < space.branches().size(); ++branch) {
    for (const Shape& shape : space.branches()[branch].pools.front()) {
      if (!shape.problem.empty() || shape.pool.context_length <= context) continue;
      context = shape.pool.context_length;
      roomiest.branch = branch;
    }
  }
  const std::vector<Demand::Prompt>& prompts = estimator.demand(roomiest).prompts;
  const auto is_over = [&](const Demand::Prompt& prompt) { return prompt.length >= context; };
  const double share = 1.0 * std::ranges::count_if(prompts, is_over) / prompts.size();
  const auto is_lost = [&](const Limit& limit) {
    return limit.latency != Limit::Latency::kItl && !limit.is_mean() &&
           100 * share > 100 - limit.percentile;
  };
  if (share < 1 && std::ranges::none_of(goal.limits(), is_lost)) return "";
  return fmt::format(
      "{} of the prompts do not fit the context of {} tokens, so any fleet rejects them. The "
      "longest has {}: raise --context-length.",
      report::percent(share), report::grouped(context),
      report::grouped(std::ranges::max(prompts, {}, &Demand::Prompt::length).length));
}

std::string barred_by_context(const Space& space, const Goal& goal, double best_cost,
                              Planner& planner) {
  if (!goal.sizes_fleet()) return "";
  std::string sentence;
  for (const Branch& branch : space.branches()) {
    const config::Scenario& scenario = branch.scenario;
    const config::Engine& engine = scenario.engine;
    if (engine.hands_off() || engine.context_length_of(engine.workers.front())) continue;
    const double price = goal.kind() == Goal::Kind::kLowestCost ? branch.prices.front() : 1;
    const std::int64_t longest = longest_request(scenario.traffic, planner.trace(scenario));
    const auto enough = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(longest + 1));
    for (const Shape& shape : branch.pools.front()) {
      const double cost = shape.gpus * price;
      if (shape.problem.empty() || shape.pool.pool_tokens() <= enough || cost >= best_cost ||
          shape.pool.pool_tokens() > shape.pool.context_length)
        continue;
      best_cost = cost;
      sentence = fmt::format(
          "Workers of {} on {} were left out, as their cache does not hold the model's longest "
          "context. This traffic needs {} tokens: --context-length {} may find a cheaper fleet.",
          model::describe(shape.layout.sizes), branch.hardware, report::grouped(longest), enough);
    }
  }
  return sentence;
}

}  // namespace servecast::study::search
