#include "study/value_json.h"

#include "report/json_report.h"

namespace servecast::study {
namespace {

using config::Value;

std::string scalar(const Value& value) {
  if (value.kind == Value::Kind::kText) return report::json_string(value.text);
  if (value.kind == Value::Kind::kBool) return value.integer != 0 ? "true" : "false";
  if (value.kind == Value::Kind::kInteger) return std::to_string(value.integer);
  return value.as_number() ? Value::of_number(value.number).text : "null";
}

/// `new_line` is empty, or a line break and the indent of the line in which `value` starts.
void write(const Value& value, const std::string& new_line, std::string& text) {
  if (!value.is_map() && !value.is_list()) {
    text += scalar(value);
    return;
  }
  const std::string inner = new_line.empty() ? "" : new_line + "  ";
  text += value.is_map() ? '{' : '[';
  for (const Value& item : value.items) {
    text += &item == value.items.data() ? inner : ',' + inner;
    if (value.is_map()) text += report::json_string(item.key) + (new_line.empty() ? ":" : ": ");
    write(item, inner, text);
  }
  if (!value.items.empty()) text += new_line;
  text += value.is_map() ? '}' : ']';
}

}  // namespace

std::string to_json(const Value& value, bool indented) {
  std::string text;
  write(value, indented ? "\n" : "", text);
  return text;
}

}  // namespace servecast::study
