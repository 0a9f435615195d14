#include "study/simulate.h"

#include <chrono>
#include <memory>
#include <utility>

#include "report/operator_log.h"
#include "report/record_run.h"
#include "study/calibrate/apply.h"
#include "study/foresee.h"
#include "workload/images.h"

namespace servecast::study {
namespace {

/// A workload and the tree that its prompts are in. They outlive the run, to name its sessions.
struct Clients {
  Clients(const workload::Traffic& traffic, Tokens image_tokens)
      : workload(workload::make_workload(traffic, tree)) {
    if (image_tokens > 0) workload = workload::with_images(std::move(workload), image_tokens, tree);
  }

  workload::PrefixTree tree;
  std::unique_ptr<workload::Workload> workload;
};

}  // namespace

report::Prediction simulate(const Plan& plan, const SimulateOptions& options) {
  if (lacks_future(plan)) return simulate_with_future(plan, options);
  const auto started = std::chrono::steady_clock::now();
  const auto clients = std::make_shared<Clients>(plan.traffic, plan.image_tokens);
  report::RunOptions run{.cap = plan.cap,
                         .front_end = plan.front_end,
                         .observers = options.observers,
                         .progress = options.progress,
                         .most_ends = options.most_ends,
                         .threads = options.threads};
  std::shared_ptr<report::OperatorLog> operators;
  if (plan.setup.roles.front().operators || plan.setup.roles.back().operators) {
    operators = std::make_shared<report::OperatorLog>(plan.setup);
    run.observers.push_back(operators.get());
  }
  report::Prediction prediction{
      .setup = plan.setup,
      .record = report::record_run(plan.deployment, clients->tree, *clients->workload, run),
      .identity = [clients](std::uint32_t session, std::uint32_t turn) {
        return clients->workload->identity(session, turn);
      }};
  prediction.operators = std::move(operators);
  prediction.summary = report::summarize(prediction.setup, prediction.record);
  if (plan.calibration) judge_range(*plan.calibration, prediction);
  prediction.wall_time_ms = to_ms(std::chrono::steady_clock::now() - started);
  return prediction;
}

}  // namespace servecast::study
