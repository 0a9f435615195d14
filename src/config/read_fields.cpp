#include "config/read_fields.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "config/field.h"
#include "config/flags.h"

namespace servecast::config {
namespace {

using Support = Field::Support;

/// Whether `value` says nothing that `model` does not.
bool is_within(const Value& value, const Value& model) {
  if (value.kind != model.kind) return value.is_null();
  if (value.is_list()) return std::ranges::equal(value.items, model.items, is_within);
  return value.text == model.text && std::ranges::all_of(value.items, [&](const Value& entry) {
           const Value* counterpart = model.find(entry.key);
           return entry.is_null() || (counterpart && is_within(entry, *counterpart));
         });
}

bool is_default(const BoundField& bound, const Value& written) {
  const Field& field = bound.field;
  const Value value = field.convert(written, bound.key);
  return !field.default_yaml.empty() &&
         is_within(value, field.convert(field.default_value(), bound.key));
}

void store(const BoundField& bound, const Value& written) {
  if (written.is_null()) return;
  const Value value = bound.field.convert(written, bound.key);
  if (bound.field.slot.store && !value.is_null()) bound.field.slot.store(bound.scope, value);
}

void read_given(const BoundField& bound, const Value& written) {
  const Field& field = bound.field;
  if (field.support == Support::kNotYet && !is_default(bound, written))
    fail_usage("{}{} is not supported{}; remove it{}{}{}", written.place.prefix(), bound.key,
               field.instead.empty() ? " yet" : "",
               field.default_yaml.empty() ? "" : " or set it to ", field.default_yaml,
               field.instead);
  store(bound, written);
}

void read_default(const BoundField& bound) {
  const Field& field = bound.field;
  if (!field.slot.store || field.support == Support::kNotFitted) return;
  if (field.is_open && bound.scope.scenario.engine.defaults == Defaults::kBackend) return;
  store(bound, field.derived.value ? field.derived.value(bound.scope) : field.default_value());
}

void require_effect(const BoundField& bound, const Value& written, std::vector<IdleKey>* idle) {
  const Condition& condition = bound.field.condition;
  if (bound.field.applies(bound.scope)) return;
  std::string complaint;
  if (!condition.tolerates_default || !is_default(bound, written))
    complaint = fmt::format("{}{} would have no effect: it applies only to {}",
                            written.place.prefix(), bound.key, condition.text);
  const bool is_in_list = bound.key.find('[') != std::string::npos;
  if (idle != nullptr && !is_in_list) {
    idle->push_back({bound.key, std::move(complaint)});
  } else if (!complaint.empty()) {
    fail_usage("{}", complaint);
  }
}

void require_if_needed(const BoundField& bound, const Value& within) {
  const Field& field = bound.field;
  if (!field.is_required || !field.applies(bound.scope)) return;
  const auto flag = std::ranges::find(flags(), bound.key, &Flag::key);
  fail_usage(
      "{} is required{}{}{}",
      bound.scope.item ? within.place.prefix() + bound.key : bound.scope.scenario.where(bound.key),
      field.condition.holds ? " for " : "", field.condition.text,
      flag == flags().end() ? "" : fmt::format("; add it, or give --{}", flag->name));
}

/// `within` is the document, or the mapping whose keys `fields` are.
void read_rows(const std::vector<BoundField>& fields, const Value& within,
               std::vector<IdleKey>* idle) {
  std::vector<std::pair<const BoundField*, const Value*>> given;
  std::vector<const BoundField*> omitted;
  for (const BoundField& bound : fields) {
    const std::string_view path = bound.scope.item ? bound.field.path : bound.key;
    if (const Value* written = within.find_path(path)) {
      given.emplace_back(&bound, written);
    } else {
      omitted.push_back(&bound);
    }
  }

  for (const auto& [bound, written] : given) read_given(*bound, *written);
  for (const BoundField* bound : omitted)
    if (!bound->field.derived.value) read_default(*bound);
  for (const BoundField* bound : omitted)
    if (bound->field.derived.value) read_default(*bound);
  for (const auto& [bound, written] : given) require_effect(*bound, *written, idle);
  for (const BoundField* bound : omitted) require_if_needed(*bound, within);
  for (const auto& [bound, written] : given) {
    if (bound->field.type == Field::Type::kMapping)
      read_rows(bind_items(*bound, 0), *written, idle);
    if (bound->field.type != Field::Type::kList) continue;
    for (std::size_t i = 0; i < written->items.size(); ++i)
      read_rows(bind_items(*bound, i), written->items[i], idle);
  }
}

/// Lists the keys of operator tables that were given, and warns of those that nothing reads.
void list_table_keys(const std::vector<BoundField>& fields, Scenario& scenario) {
  std::vector<std::string> unread;
  for (const BoundField& bound : fields) {
    if (bound.field.support != Support::kNotFitted) continue;
    const Value* written = scenario.written.find_path(bound.key);
    if (!written || is_default(bound, *written)) continue;
    std::vector<std::string>& names = bound.field.slot.store ? scenario.engine.table_keys : unread;
    const std::string_view name = split(bound.field.path, '.').back();
    if (std::ranges::find(names, name) == names.end()) names.emplace_back(name);
  }
  if (!unread.empty())
    scenario.warnings.push_back(fmt::format(
        "servecast's timing does not use {}; the fitted model fills gaps in tables, and `servecast "
        "calibrate` tunes it",
        fmt::join(unread, ", ")));
}

}  // namespace

void read_fields(Scenario& scenario, std::vector<IdleKey>* idle) {
  for (const Role role : roles_of(scenario.written))
    scenario.engine.workers.push_back({.role = role});
  const std::vector<BoundField> fields = bind_fields(scenario);

  read_rows(fields, scenario.written, idle);
  // SGLang's front end feeds its host loop.
  for (Worker& worker : scenario.engine.workers)
    worker.host_loop |= worker.frontend.given() && scenario.engine.backend == Backend::kSglang;
  list_table_keys(fields, scenario);
}

void read_section(const Value& document, std::string_view name, std::span<const Field> fields,
                  void* item) {
  Scenario unused;
  std::vector<BoundField> bound;
  for (const Field& field : fields)
    bound.push_back({fmt::format("{}.{}", name, field.path), field, {unused, nullptr, item}});
  const Value* written = document.find_path(name);
  read_rows(bound, written ? *written : Value::map(), nullptr);
}

}  // namespace servecast::config
