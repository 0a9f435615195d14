// A small instance of a JSON Schema, for tool calls and structured output. It heeds types, required
// members, constants, references, the first of any alternatives, and bounds; not patterns.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "live/serve/body.h"
#include "report/json_report.h"

namespace servecast::live::serve {
namespace {

constexpr int kMostDepth = 16;
constexpr int kMostValues = 4096;
constexpr std::size_t kMostBytes = 1 << 20;
constexpr double kMostLength = 256;

template <typename Value>
std::optional<Value> value_of(simdjson::simdjson_result<Json> member) {
  Value value{};
  return member.get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
}

/// Of a list of types, the first.
std::string_view type_of(Json schema) {
  if (const auto type = value_of<std::string_view>(schema["type"])) return *type;
  if (const auto type = value_of<std::string_view>(schema["type"].at(0))) return *type;
  return value_of<Json>(schema["properties"]) ? "object" : "";
}

std::string sample_number(Json schema, bool is_whole) {
  const auto bound = [&](std::string_view key) { return value_of<double>(schema[key]); };
  const auto above = bound("exclusiveMinimum");
  const auto below = bound("exclusiveMaximum");
  const double least = bound("minimum").value_or(above.value_or(-HUGE_VAL));
  const double most = bound("maximum").value_or(below.value_or(HUGE_VAL));
  const double lowest = above ? std::floor(least) + 1 : std::ceil(least);
  const double highest = below ? std::ceil(most) - 1 : std::floor(most);
  if (lowest > highest && !is_whole) return fmt::format("{}", least / 2 + most / 2);
  return fmt::format("{:.0f}", std::min(std::max(1.0, lowest), highest) + 0.0);
}

std::string sample_string(Json schema) {
  const std::string_view format = value_of<std::string_view>(schema["format"]).value_or("");
  if (format == "date") return R"("2025-01-01")";
  if (format == "date-time") return R"("2025-01-01T00:00:00Z")";
  if (format == "uuid") return R"("00000000-0000-4000-8000-000000000000")";
  const double least = value_of<double>(schema["minLength"]).value_or(0);
  const double most = value_of<double>(schema["maxLength"]).value_or(kMostLength);
  std::string text = "text";
  text.resize(
      static_cast<std::size_t>(std::clamp(std::min(std::max(4.0, least), most), 0.0, kMostLength)),
      'x');
  return '"' + text + '"';
}

class Sampler {
 public:
  explicit Sampler(Json root) : root_(root) {}

  void add(Json schema, int depth) {
    count_value(depth);
    if (const std::optional<Json> given = given_value(schema)) {
      json += simdjson::minify(*given);
    } else if (const std::optional<Json> other = substitute(schema)) {
      add(*other, depth + 1);
    } else {
      add_typed(schema, depth);
    }
  }

  std::string json;

 private:
  void count_value(int depth) {
    if (depth > kMostDepth || ++values_ > kMostValues || json.size() > kMostBytes)
      throw http::Refusal(400, "the JSON Schema is too large, or demands endless nesting");
  }

  static std::optional<Json> given_value(Json schema) {
    for (const auto& given : {schema["const"], schema["enum"].at(0), schema["default"]})
      if (const std::optional<Json> value = value_of<Json>(given)) return value;
    return std::nullopt;
  }

  std::optional<Json> substitute(Json schema) const {
    const std::string_view reference = value_of<std::string_view>(schema["$ref"]).value_or("");
    if (reference.starts_with('#')) return value_of<Json>(root_.at_pointer(reference.substr(1)));
    if (!type_of(schema).empty()) return std::nullopt;
    for (const std::string_view key : {"anyOf", "oneOf", "allOf"}) {
      const auto choices = value_of<simdjson::dom::array>(schema[key]);
      if (!choices) continue;
      // Null is what ends a type that contains itself.
      for (const Json choice : *choices)
        if (type_of(choice) == "null") return choice;
      return value_of<Json>(choices->at(0));
    }
    return std::nullopt;
  }

  void add_typed(Json schema, int depth) {
    const std::string_view type = type_of(schema);
    if (type == "array") {
      add_array(schema, depth);
    } else if (type == "integer" || type == "number") {
      json += sample_number(schema, type == "integer");
    } else if (type == "boolean" || type == "null") {
      json += type == "null" ? "null" : "true";
    } else if (type == "string") {
      json += sample_string(schema);
    } else {
      add_object(schema, depth);
    }
  }

  void add_array(Json schema, int depth) {
    const double count = value_of<double>(schema["minItems"]).value_or(0);
    json += '[';
    for (int index = 0; index < count; ++index) {
      if (index > 0) json += ',';
      const std::optional<Json> own = value_of<Json>(schema["prefixItems"].at(index));
      add_or_null(own ? own : value_of<Json>(schema["items"]), depth);
    }
    json += ']';
  }

  void add_object(Json schema, int depth) {
    json += '{';
    if (const auto required = value_of<simdjson::dom::array>(schema["required"])) {
      for (const Json member : *required) {
        std::string_view name;
        if (member.get(name) != simdjson::SUCCESS) continue;
        if (json.back() != '{') json += ',';
        json += report::json_string(name) + ':';
        add_or_null(value_of<Json>(schema["properties"][name]), depth);
      }
    }
    json += '}';
  }

  void add_or_null(std::optional<Json> schema, int depth) {
    if (schema) {
      add(*schema, depth + 1);
    } else {
      count_value(depth);
      json += "null";
    }
  }

  Json root_;
  int values_ = 0;
};

}  // namespace

std::string sample_of(Json schema) {
  Sampler sampler(schema);
  sampler.add(schema, 0);
  return std::move(sampler.json);
}

}  // namespace servecast::live::serve
