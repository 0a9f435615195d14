#include "study/evaluation.h"

#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "model/catalogue.h"

namespace servecast::study {
namespace {

/// The catalogue's name for a GPU, or the name of its file.
std::string canonical(const std::string& hardware) {
  const std::optional<model::Gpu> listed = model::find_gpu(hardware);
  return listed ? listed->name : std::filesystem::path(hardware).filename().string();
}

}  // namespace

std::optional<double> price_of(const config::Scenario& scenario, const std::string& hardware) {
  std::optional<double> for_any;
  for (const config::GpuPrice& price : scenario.evaluation.gpu_price) {
    if (price.hardware.empty()) {
      for_any = price.dollars_per_hour;
    } else if (canonical(price.hardware) == canonical(hardware)) {
      return price.dollars_per_hour;
    }
  }
  if (!for_any && !scenario.evaluation.gpu_price.empty())
    fail_usage("{0} has no price for {1}; add --gpu-price {1}=DOLLARS",
               scenario.where("evaluation.gpu_price"), printable(hardware));
  return for_any;
}

std::vector<Limit> mean_limits(const config::Sla& sla) {
  using Latency = Limit::Latency;
  std::vector<Limit> limits;
  for (const auto& [latency, bound_ms] : {std::pair{Latency::kTtft, sla.ttft_ms},
                                          {Latency::kTpot, sla.itl_ms},
                                          {Latency::kE2e, sla.e2e_ms}})
    if (bound_ms) limits.push_back({.latency = latency, .bound_ms = *bound_ms});
  return limits;
}

void add_evaluation(const config::Scenario& scenario, report::Setup& setup) {
  setup.limits = scenario.evaluation.slo;
  if (scenario.evaluation.gpu_price.empty()) return;
  const config::Engine& engine = scenario.engine;
  double dollars_per_hour = 0;
  const auto add = [&](const std::string& hardware, double gpus) {
    const double price = price_of(scenario, hardware).value_or(0);
    dollars_per_hour += gpus * price;
    return price;
  };
  for (std::size_t i = 0; i < setup.roles.size(); ++i) {
    report::Role& role = setup.roles[i];
    role.dollars_per_gpu_hour = add(engine.hardware_of(engine.workers[i]),
                                    static_cast<double>(role.workers) * role.gpus_per_worker);
  }
  if (setup.encoders)
    add(engine.encoder.hardware.value_or(engine.hardware), setup.encoders->gpus());
  setup.dollars_per_gpu_hour = dollars_per_hour / setup.total_gpus();
}

}  // namespace servecast::study
