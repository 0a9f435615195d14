#include "study/plan.h"

#include <algorithm>
#include <utility>

#include "study/calibrate/apply.h"
#include "study/cautions.h"
#include "study/deployment.h"
#include "study/describe.h"
#include "study/estimator.h"
#include "study/evaluation.h"
#include "study/fleet.h"
#include "study/host.h"
#include "study/images.h"
#include "study/router.h"
#include "study/traffic.h"

namespace servecast::study {
namespace {

Time time_cap(const config::Stop& stop) {
  if (!stop.max_virtual_time_seconds) return kNever;
  return Time(from_ms(std::min(*stop.max_virtual_time_seconds * 1000, kMaxRunMs)));
}

}  // namespace

Plan make_plan(config::Scenario& scenario, const Specs& specs,
               const std::optional<workload::LoadedTrace>& trace, model::Remarks remarks) {
  if (trace) settle_trace(scenario, *trace);
  const Tokens visual_tokens = image_tokens(scenario, specs);
  std::vector<Pool> pools = size_pools(
      scenario, specs, longest_request(scenario.traffic, trace) + visual_tokens, remarks);
  if (trace) warn_of_absent_ranks(scenario.engine, *trace, remarks);
  choose_estimators(scenario.engine, pools, remarks);
  add_cautions(scenario.engine, pools, remarks);
  choose_link_speed(scenario.engine, pools, remarks);
  cluster::Deployment deployment = make_deployment(scenario.engine, pools);
  add_host_costs(scenario, deployment);
  add_images(scenario, specs, pools.front(), deployment);

  report::Setup setup = describe(scenario, pools);
  setup.traffic = describe_traffic(scenario.traffic, trace);
  if (trace) setup.trace = trace->notes;
  setup.classes = describe_classes(scenario.traffic, trace);
  if (visual_tokens > 0)
    setup.traffic += describe_images(scenario.traffic.source.images, visual_tokens);
  setup.encoders = describe_encoders(scenario, specs, deployment);
  add_evaluation(scenario, setup);
  setup.notes = without_repeats(std::move(remarks.notes));
  setup.warnings = without_repeats(std::move(remarks.warnings));
  workload::Traffic traffic = make_traffic(scenario.traffic, trace, pools.front().block_size);
  Plan plan{std::move(setup),          std::move(pools), std::move(deployment),
            std::move(traffic),        visual_tokens,    time_cap(scenario.traffic.stop),
            front_end(scenario.engine)};
  if (is_ideal(plan.pools)) plan.front_end = {};
  apply_calibration(scenario, plan);
  add_routers(scenario, plan);
  add_faults(scenario, plan);
  add_planner(scenario, plan);
  return plan;
}

}  // namespace servecast::study
