#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "timing/operators/tables.h"

namespace servecast::timing {
namespace {

/// The time for which each element holds the slowest link among `gpus`.
double element_ms(const model::Gpu& gpu, Collective kind, int gpus) {
  const double trips = kind == Collective::kAllReduce ? 2 : 1;
  return trips * 2 * (gpus - 1) / gpus / gpu.link_gb_per_second(gpus) / 1e6;
}

/// The smallest measured group that holds `gpus`, or else the largest; `gpus` if there is none.
int nearest_group(Tables& tables, std::string_view table, const std::string& prefix, int gpus) {
  std::vector<int> groups;
  for (const std::string_view key : tables.keys(table, prefix)) {
    int group = 0;
    std::from_chars(key.begin() + prefix.size(), key.end(), group);
    if (group > 1) groups.push_back(group);
  }
  std::ranges::sort(groups);
  if (groups.empty()) return gpus;
  return gpus > groups.back() ? groups.back() : *std::ranges::lower_bound(groups, gpus);
}

std::optional<Kernel> measured(Tables& tables, std::string_view table, const std::string& prefix,
                               Collective kind, int gpus, double elements) {
  const int group = nearest_group(tables, table, prefix, gpus);
  const double measured_ms = element_ms(tables.setup.gpu, kind, group);
  std::optional<Kernel> kernel = tables.find_curve(
      table, {{prefix + fmt::to_string(group), group != gpus}},
      [measured_ms](const Size& size) { return Bound{0, size.count * measured_ms}; });
  if (!kernel) return std::nullopt;
  // In another group the bytes cross other links, and the start grows with the rounds alone.
  const double floor_ms = kernel->cost({1}).ms;
  const double other_floor_ms = floor_ms * std::log2(gpus) / std::log2(group);
  const double slowness = element_ms(tables.setup.gpu, kind, gpus) / measured_ms;
  kernel->cost = [=, curve = kernel->cost](const Size& size) {
    const Cost cost = curve({size.count * elements});
    if (group == gpus) return cost;
    return cost.lasting(other_floor_ms + std::max(cost.ms - floor_ms, 0.0) * slowness);
  };
  return kernel;
}

/// From the fitted all-reduces of one dense layer, which has two.
PassModel fitted(const Tables& tables, Collective kind, int gpus, double elements) {
  model::Setup layer = tables.setup;
  layer.model = without_layers(layer.model);
  layer.model.mlp = {.layers = 2};
  layer.model.hidden_size = static_cast<int>(elements);
  layer.model.precision.collective_bytes_per_element = 2;
  layer.layout = {.tensor = gpus};
  CommunicationCosts costs = fold(layer, tables.constants).communication;
  const double share = kind == Collective::kAllReduce ? 0.5 : 0.25;
  costs.start_us /= 2;
  costs.token_us *= share;
  costs.step_us *= share;
  return {.communication = costs};
}

}  // namespace

Kernel collective_kernel(Tables& tables, Collective kind, int gpus, double elements) {
  if (gpus == 1) return {};
  constexpr std::array kNames = {"all_reduce", "all_gather", "reduce_scatter"};
  const std::string_view name = kNames.at(static_cast<std::size_t>(kind));
  const std::string_view library =
      tables.keys("oneccl_perf", name).empty() ? "nccl_perf" : "oneccl_perf";
  std::optional<Kernel> kernel;
  if (kind == Collective::kAllReduce)
    kernel = measured(tables, "custom_allreduce_perf", "", kind, gpus, elements);
  if (!kernel) kernel = measured(tables, library, key_of(name, "half", ""), kind, gpus, elements);
  const double token_ms = elements * element_ms(tables.setup.gpu, kind, gpus);
  return tables.settle(
      name, std::move(kernel),
      [token_ms](const Size& size) { return Bound{.memory_ms = size.count * token_ms}; },
      fitted(tables, kind, gpus, elements));
}

}  // namespace servecast::timing
