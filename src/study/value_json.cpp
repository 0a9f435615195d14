#include "study/value_json.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

/// A spreadsheet runs text that starts like a formula, even in quotes.
std::string csv_cell(const Value& value) {
  if (value.is_null()) return "";
  if (value.is_scalar() && value.kind != Value::Kind::kText) return value.text;
  const std::string text = value.is_scalar() ? value.text : to_json(value);
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of(",;\"\t\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

}  // namespace

std::string to_json(const Value& value, bool indented) {
  std::string text;
  write(value, indented ? "\n" : "", text);
  return text;
}

std::string csv_row(const std::vector<Value>& values) {
  std::vector<std::string> cells;
  cells.reserve(values.size());
  for (const Value& value : values) cells.push_back(csv_cell(value));
  return fmt::format("{}\n", fmt::join(cells, ","));
}

Value object_of(std::initializer_list<std::pair<const char*, Value>> members) {
  Value object = Value::map();
  for (const auto& [name, member] : members) object.set(name, member);
  return object;
}

Value number_or_null(std::optional<double> number) {
  return number ? Value::of_number(*number) : Value{};
}

Value list_of(const std::vector<std::string>& sentences) {
  Value list = Value::list();
  for (const std::string& sentence : sentences) list.items.push_back(Value::of_text(sentence));
  return list;
}

}  // namespace servecast::study
