#include "config/router.h"

#include <algorithm>

#include "base/error.h"
#include "base/spelling.h"
#include "config/field.h"

namespace servecast::config {
namespace {

constexpr std::string_view kClasses = "router.policy_classes";

void check_queue(const RouterQueue& queue, const std::string& where) {
  if (queue.controlled_delay.value_or(false) && queue.queue_policy != RouterQueuePolicy::kEdf)
    fail_usage("{} needs queue_policy edf", where);
}

void check_classes(const Scenario& scenario) {
  const Router& router = scenario.router;
  const std::vector<RouterQueue>& classes = router.policy_classes;
  bool any_queues = false;
  for (std::size_t i = 0; i < classes.size(); ++i) {
    const RouterQueue whole = router.completed(classes[i]);
    any_queues |= whole.has_threshold();
    check_queue(whole, where_in_list(scenario, kClasses, i, "controlled_delay"));
    if (&*std::ranges::find(classes, whole.name, &RouterQueue::name) != &classes[i])
      fail_usage("{} repeats {}", where_in_list(scenario, kClasses, i, "name"),
                 printable(whole.name));
  }
  if (!any_queues)
    fail_usage(
        "{} would have no effect: requests queue only once prefill_busy_threshold_frac or "
        "decode_busy_threshold_frac is set, there or in router",
        scenario.where(kClasses));
  const std::optional<std::string>& fallback = router.default_policy_class;
  if (fallback && std::ranges::find(classes, *fallback, &RouterQueue::name) == classes.end())
    fail_usage("{} is {}, which router.policy_classes lacks",
               scenario.where("router.default_policy_class"), printable(*fallback));
}

}  // namespace

RouterQueue Router::completed(RouterQueue policy_class) const {
  const auto take = [&](auto... members) {
    ((policy_class.*members = policy_class.*members ? policy_class.*members : queue.*members), ...);
  };
  take(&RouterQueue::queue_policy, &RouterQueue::slo_ttft_ms,
       &RouterQueue::prefill_busy_threshold_frac, &RouterQueue::decode_busy_threshold_frac,
       &RouterQueue::request_queue_limit_per_worker,
       &RouterQueue::raw_isl_token_queue_limit_per_worker,
       &RouterQueue::cached_token_queue_limit_per_worker);
  if (policy_class.queue_policy == RouterQueuePolicy::kEdf) take(&RouterQueue::controlled_delay);
  return policy_class;
}

void check_router(const Scenario& scenario) {
  const Router& router = scenario.router;
  if (router.policy_classes.empty()) {
    check_queue(router.queue, scenario.where("router.controlled_delay"));
  } else {
    check_classes(scenario);
  }
  if (router.thompson_nat.temperature_min > router.thompson_nat.temperature_max)
    fail_usage("{}: min is above max",
               scenario.where("router.thompson_nat.exploration.temperature"));
}

}  // namespace servecast::config
