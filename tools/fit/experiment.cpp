#include "fit/experiment.h"

#include "report/record_run.h"
#include "study/deployment.h"
#include "study/traffic.h"
#include "timing/fitted.h"

namespace servecast::fit {
namespace {

double mean_prompt_tokens(const workload::Trace& trace) {
  double sum = 0;
  for (const workload::Trace::Turn& turn : trace.turns) sum += turn.input_tokens;
  return sum / trace.turns.size();
}

}  // namespace

Experiment::Experiment(config::Scenario scenario, std::optional<std::string> trace_rows) {
  model::Remarks remarks;
  const study::Specs specs = study::look_up(scenario, remarks);
  const auto trace =
      study::load_trace(scenario.traffic, std::move(trace_rows), ignore_progress, remarks);
  const std::vector<study::Pool> pools =
      study::size_pools(scenario, specs, study::longest_request(scenario.traffic, trace), remarks);
  deployment_ = study::make_deployment(scenario.engine, pools);
  traffic_ = study::make_traffic(scenario.traffic, trace, pools.front().block_size);
  prefill_setup_ = pools.front().lock_step_setup();
  decode_setup_ = pools.back().lock_step_setup();
  mean_prompt_tokens_ =
      trace ? mean_prompt_tokens(*trace->trace) : scenario.traffic.source.input_tokens;
}

Latencies Experiment::simulate(const timing::Constants& constants) const {
  Latencies latencies = simulate(deployment(constants));
  latencies.ttft_ms += front_end_ms(constants);
  return latencies;
}

Latencies Experiment::simulate(const cluster::Deployment& deployment) const {
  workload::PrefixTree tree;
  const auto clients = workload::make_workload(traffic_, tree);
  const report::RunRecord record = report::record_run(deployment, tree, *clients);
  Latencies sum;
  for (const report::RequestRecord& request : record.requests) {
    if (!request.completed() || request.output_tokens < 2)
      fail_run("every request must complete, with two output tokens or more");
    sum.ttft_ms += to_ms(request.first_token - request.arrival);
    sum.tpot_ms += to_ms(request.last_token - request.first_token) / (request.output_tokens - 1);
  }
  return {sum.ttft_ms / record.requests.size(), sum.tpot_ms / record.requests.size()};
}

cluster::Deployment Experiment::deployment(const timing::Constants& constants) const {
  const auto timers_of = [&](const model::Setup& setup) {
    return [setup, constants] { return timing::make_fitted_timer(setup, constants); };
  };
  cluster::Deployment timed = deployment_;
  timed.serving.make_timer = timers_of(decode_setup_);
  if (timed.prefill) timed.prefill->make_timer = timers_of(prefill_setup_);
  return timed;
}

double Experiment::front_end_ms(const timing::Constants& constants) const {
  const timing::FrontEnd front_end =
      timing::fitted_front_end(decode_setup_.backend, disaggregated(), constants);
  return front_end.base_ms + front_end.per_prompt_token_ms * mean_prompt_tokens_;
}

}  // namespace servecast::fit
