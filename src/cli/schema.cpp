#include "cli/schema.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "config/field.h"

namespace servecast::cli {
namespace {

using config::Field;
using config::Value;
using Json = nlohmann::ordered_json;

Json to_json(const Value& value) {
  if (value.kind == Value::Kind::kBool) return value.integer != 0;
  if (value.kind == Value::Kind::kInteger) return value.integer;
  if (value.kind == Value::Kind::kNumber) return value.number;
  if (value.kind == Value::Kind::kText) return value.text;
  if (value.is_null()) return nullptr;
  Json json = value.is_list() ? Json::array() : Json::object();
  for (const Value& item : value.items)
    (value.is_list() ? json.emplace_back() : json[item.key]) = to_json(item);
  return json;
}

/// Null always passes: it leaves a key unset.
Json or_null(const char* type) { return {{"type", Json::array({type, "null"})}}; }

Json describe(const Field& field);
Json& property(Json& root, std::string_view path);

Json keys_within(const Field& field) {
  Json schema;
  for (const Field& item : field.items()) property(schema, item.path) = describe(item);
  return schema;
}

Json accepted_values(const Field& field) {
  Json schema = Json::object();
  switch (field.type) {
    case Field::Type::kBool:
      return or_null("boolean");
    case Field::Type::kInteger:
    case Field::Type::kNumber:
      schema = or_null(field.type == Field::Type::kInteger ? "integer" : "number");
      schema[field.excludes_min ? "exclusiveMinimum" : "minimum"] = field.min;
      schema["maximum"] = field.max;
      if (field.unset_word.empty()) return schema;
      return {{"anyOf", Json::array({schema, {{"const", field.unset_word}}})}};
    case Field::Type::kChoice:
      schema["enum"] = config::split(field.choices);
      schema["enum"].push_back(nullptr);
      break;
    case Field::Type::kText:
    case Field::Type::kNameOrPath:
      return or_null("string");
    case Field::Type::kPaths:
      schema["type"] = Json::array({"array", "string", "null"});
      schema["items"] = {{"type", "string"}};
      schema["minItems"] = 1;
      break;
    case Field::Type::kShares:
      schema = or_null("array");
      schema["items"] = {{"type", "number"}, {"minimum", 0}, {"maximum", 1}};
      break;
    case Field::Type::kMapping:
      return keys_within(field);
    case Field::Type::kList:
      schema = or_null("array");
      schema["items"] = keys_within(field);
      schema["maxItems"] = static_cast<std::int64_t>(field.max);
      break;
    case Field::Type::kAnything:
      break;
  }
  return schema;
}

Json describe(const Field& field) {
  const Json fallback = to_json(field.default_value());
  Json schema = accepted_values(field);
  std::string help(field.help);
  if (field.condition.holds) help += fmt::format(" Only for {}.", field.condition.text);
  if (field.support == Field::Support::kNotFitted) help += " The fitted model does not use it.";
  if (field.support == Field::Support::kNotYet) {
    help += " Not supported yet.";
    if (fallback.is_null()) schema = {{"type", "null"}};
    if (!fallback.is_null() && !fallback.is_structured())
      schema = {{"enum", Json::array({fallback, nullptr})}};
  }
  if (field.derived.value) {
    help += fmt::format(" Default: {}.", field.derived.text);
  } else if (!fallback.is_null()) {
    schema["default"] = fallback;
  }
  schema["description"] = help;
  return schema;
}

Json& property(Json& root, std::string_view path) {
  Json* node = &root;
  for (const std::string_view name : config::split(path, '.')) {
    (*node)["type"] = Json::array({"object", "null"});
    (*node)["additionalProperties"] = false;
    node = &(*node)["properties"][name];
  }
  return *node;
}

}  // namespace

std::string schema_json() {
  Json root = {{"$schema", "https://json-schema.org/draft/2020-12/schema"},
               {"title", "servecast configuration"}};
  Json worker;
  for (const config::Section& section : config::sections()) {
    for (const Field& field : section.fields) {
      Json& schema = section.prefix == config::kRolePrefix
                         ? property(worker, field.path)
                         : property(root, fmt::format("{}{}", section.prefix, field.path));
      schema = describe(field);
    }
  }
  for (const auto role : {config::Role::kAggregated, config::Role::kPrefill, config::Role::kDecode})
    property(root, fmt::format("engine.workers.{}", name_of(role))) = {{"$ref", "#/$defs/worker"}};
  root["$defs"]["worker"] = worker;
  return root.dump(2) + '\n';
}

void define_schema(Command& command) {
  command.examples("Example:\n  servecast schema > servecast.schema.json");
  const auto as_json = std::make_shared<bool>(true);
  command.choice("--format", "FORMAT", "json (JSON Schema, the default) or markdown",
                 {"json", "markdown"},
                 [as_json](const std::string& format) { *as_json = format == "json"; });
  command.on_run([as_json] { print_answer(*as_json ? schema_json() : schema_markdown()); });
}

}  // namespace servecast::cli
