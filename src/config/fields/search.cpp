#include <array>

#include "config/fields/row.h"

namespace servecast::config {
namespace {

using namespace row;

constexpr Slot kLimits = {
    [](const Scope& scope, const Value& value) {
      scope.scenario.evaluation.slo = read_limits(value);
    },
    [](const Scope& scope) { return to_value(scope.scenario.evaluation.slo); }};

constexpr Slot kPrices = {
    [](const Scope& scope, const Value& value) {
      scope.scenario.evaluation.gpu_price = read_prices(value);
    },
    [](const Scope& scope) { return to_value(scope.scenario.evaluation.gpu_price); }};

constexpr auto kSearchFields = std::to_array<Field>({
    anything("evaluation.slo",
             "Limits on the whole run, such as [p99_ttft<2s, mean_tpot<30ms]. "
             "A rejected request misses them.")
        .into(kLimits),
    anything("evaluation.gpu_price",
             "Dollars for one GPU for an hour: a number, or a mapping by hardware.")
        .into(kPrices),
    anything("optimization", "The goal of a search.").not_yet(),
    anything("optimizer", "The method of a search.").not_yet(),
});

}  // namespace

std::span<const Field> search_fields() { return kSearchFields; }

}  // namespace servecast::config
