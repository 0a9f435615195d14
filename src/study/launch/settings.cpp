#include "study/launch/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/spelling.h"
#include "config/field.h"
#include "config/load.h"
#include "study/launch/no_flag.h"
#include "study/value_json.h"

namespace servecast::study::launch {
namespace {

bool is_default(const config::Value& value, const config::Field& field) {
  const config::Value usual = field.default_value();
  if (usual.is_null()) return false;
  return to_json(value) == to_json(usual) ||
         (value.as_number() && value.as_number() == usual.as_number());
}

}  // namespace

Settings::Settings(const config::Scenario& scenario)
    : scenario_(scenario), document_(config::resolved_document(scenario)) {}

const config::Value* Settings::take(std::string_view key) {
  const config::Value* value = find(key);
  if (value) taken_.emplace_back(key);
  return value;
}

void Settings::caution(std::string sentence) {
  if (std::ranges::find(cautions_, sentence) == cautions_.end())
    cautions_.push_back(std::move(sentence));
}

std::vector<std::string> Settings::left_out() const {
  config::Scenario bindable = scenario_;
  std::vector<std::string> lines;
  for (const config::BoundField& bound : config::bind_fields(bindable)) {
    const config::Value* value = find(bound.key);
    if (!value || is_default(*value, bound.field) ||
        std::ranges::find(taken_, bound.key) != taken_.end())
      continue;
    const std::string_view why =
        why_no_flag(bound.scope.worker ? bound.field.path : std::string_view(bound.key))
            .value_or("no option takes this value");
    if (why == kNotASetting) continue;
    const std::string text = value->is_scalar() ? printable(value->text) : to_json(*value);
    lines.push_back(fmt::format("{}: {} ({})", bound.key, text, why));
  }
  return lines;
}

}  // namespace servecast::study::launch
