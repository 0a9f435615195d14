#include <filesystem>

#include "config/field.h"
#include "config/load.h"
#include "config/yaml.h"

namespace servecast::config {
namespace {

/// The file is read later, and from another folder.
void make_absolute(Value& path) {
  std::error_code unreadable;
  if (std::filesystem::exists(path.text, unreadable))
    path.text = std::filesystem::absolute(path.text, unreadable).string();
}

Value mapping_of(const std::vector<BoundField>& fields);

Value value_of(const BoundField& bound) {
  const Field& field = bound.field;
  Value value = field.slot.load(bound.scope);
  if (value.is_null()) return plain_scalar(field.unset_word);
  if (field.type == Field::Type::kChoice && value.kind == Value::Kind::kInteger)
    return Value::of_text(std::string(split(field.choices).at(value.integer)));
  if (field.type == Field::Type::kNameOrPath && holds_description(value.text)) make_absolute(value);
  if (field.type == Field::Type::kPaths)
    for (Value& path : value.items) make_absolute(path);
  if (field.type == Field::Type::kMapping) return mapping_of(bind_items(bound, 0));
  if (field.type != Field::Type::kList) return value;
  for (std::size_t i = 0; i < value.items.size(); ++i)
    value.items[i] = mapping_of(bind_items(bound, i));
  return value.items.empty() ? Value{} : value;
}

Value mapping_of(const std::vector<BoundField>& fields) {
  Value mapping = Value::map();
  for (const BoundField& bound : fields) {
    if (!bound.field.slot.load || !bound.field.applies(bound.scope)) continue;
    if (Value value = value_of(bound); !value.is_null())
      mapping.set_path(bound.scope.item ? bound.field.path : bound.key, std::move(value));
  }
  return mapping;
}

}  // namespace

Value resolved_document(const Scenario& scenario) {
  Scenario bindable = scenario;
  const std::vector<BoundField> fields = bind_fields(bindable);
  Value document = mapping_of(fields);
  // No part of a simulation, but runs made from this document must keep within them.
  for (const BoundField& bound : fields) {
    const Value* limit =
        bound.key.starts_with("execution.") ? scenario.written.find_path(bound.key) : nullptr;
    if (limit && limit->as_number() &&
        limit->as_number() != bound.field.default_value().as_number())
      document.set_path(bound.key, *limit);
  }
  return document;
}

std::string resolved_yaml(const Scenario& scenario) { return to_yaml(resolved_document(scenario)); }

}  // namespace servecast::config
