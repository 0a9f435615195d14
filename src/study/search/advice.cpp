#include "study/search/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "model/layout.h"
#include "report/figures.h"

namespace servecast::study::search {
namespace {

/// Less of a prompt than this is not worth a word about the cache.
constexpr double kNotableReuse = 0.05;

struct IdleWorker {
  Point point;
  std::string layout;
  double ms = std::numeric_limits<double>::infinity();
};

/// End to end it counts only the decoding, which another pool may do.
double idle_ms(const Estimator& estimator, const Point& point, const Limit& limit) {
  if (limit.latency == Limit::Latency::kTtft)
    return estimator.idle_ttft_ms(point, limit.percentile);
  const double tokens =
      limit.latency == Limit::Latency::kE2e ? estimator.demand(point).output_tokens - 1 : 1;
  return tokens * estimator.idle_tpot_ms(point);
}

IdleWorker fastest_worker(const Space& space, const Estimator& estimator, const Limit& limit,
                          int most_gpus) {
  IdleWorker fastest;
  for (std::uint32_t branch = 0; branch < space.branches().size(); ++branch) {
    const std::vector<std::vector<Shape>>& pools = space.branches()[branch].pools;
    const std::size_t pool = limit.latency == Limit::Latency::kTtft ? 0 : pools.size() - 1;
    for (std::uint32_t i = 0; i < pools[pool].size(); ++i) {
      const Shape& shape = pools[pool][i];
      if (!shape.problem.empty() || shape.gpus > most_gpus) continue;
      Point point{.branch = branch};
      point.shapes.at(pool) = i;
      if (const double ms = idle_ms(estimator, point, limit); ms < fastest.ms)
        fastest = {point, model::describe(shape.layout.sizes), ms};
    }
  }
  return fastest;
}

std::string describe_idle(const Demand& demand, const Limit& limit, double ms) {
  const std::string time = report::time_span(ms);
  if (limit.latency == Limit::Latency::kE2e)
    return fmt::format("The mean output is {} tokens: {}", report::rounded(demand.output_tokens),
                       time);
  if (limit.latency != Limit::Latency::kTtft)
    return fmt::format("One request alone takes {} a token", time);
  if (limit.is_mean())
    return fmt::format("The mean prompt is {} tokens: at least {}",
                       report::rounded(demand.input_tokens), time);
  const Demand::Prompt& prompt = demand.prompt_at(limit.percentile);
  const std::string name = limit.name();
  return fmt::format(
      "The {} prompt is {} tokens{}: {}", name.substr(0, name.find(' ')),
      report::grouped(prompt.length),
      prompt.reusable > kNotableReuse * prompt.length
          ? fmt::format(", {} of them cached at best", report::grouped(prompt.reusable))
          : "",
      time);
}

}  // namespace

std::string missed_when_idle(const Space& space, const Estimator& estimator, const Limit& limit) {
  // Only the mean output is known, and the median one may be far shorter.
  if (limit.latency == Limit::Latency::kE2e && !limit.is_mean() && limit.percentile < 90) return "";
  const IdleWorker fastest = fastest_worker(space, estimator, limit, space.max_gpus());
  if (fastest.layout.empty() || fastest.ms <= limit.bound_ms) return "";
  std::string text = fmt::format("{} on an idle worker of the fastest layout, {}.",
                                 describe_idle(estimator.demand(fastest.point), limit, fastest.ms),
                                 fastest.layout);
  const IdleWorker larger =
      fastest_worker(space, estimator, limit, std::numeric_limits<int>::max());
  if (larger.ms <= limit.bound_ms)
    text += fmt::format(" {} would take {}: raise --max-gpus.", larger.layout,
                        report::time_span(larger.ms));
  return text;
}

std::string unsearched_routers(const Space& space, const Estimator& estimator) {
  const Demand& demand = estimator.demand({});
  const double reuse = demand.reusable_tokens / demand.input_tokens;
  const auto can_be_several = [&](const Shape& shape) {
    const std::vector<int>& listed = shape.layout.replicas;
    return shape.problem.empty() && shape.settings.engine.prefix_caching &&
           2 * shape.gpus <= space.max_gpus() && (listed.empty() || listed.back() > 1);
  };
  const auto has_choice = [&](const Branch& branch) {
    return std::ranges::any_of(branch.pools.front(), can_be_several);
  };
  if (space.question().written.find("router") != nullptr || reuse <= kNotableReuse ||
      std::ranges::none_of(space.branches(), has_choice))
    return "";
  return fmt::format(
      "Routers were not searched, and up to {} of the prompt tokens could be cached: "
      "--router round_robin,kv_router may do better.",
      report::percent(reuse));
}

}  // namespace servecast::study::search
