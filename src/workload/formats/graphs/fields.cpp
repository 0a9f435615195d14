#include "workload/formats/graphs/fields.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/spelling.h"
#include "workload/formats/values.h"

namespace servecast::workload {

Fields::Fields(const io::Cell& cell, std::string_view what, io::NestedRow& storage)
    : row_(&storage.row()), what_(what) {
  if (!storage.parse(cell)) refuse(what, cell, "a valid JSON object");
}

const io::Cell& Fields::cell(std::string_view key) const {
  if (const io::Field* field = row_->find(key)) return field->value;
  std::vector<std::string_view> keys;
  for (const io::Field& field : row_->fields) {
    if (field.name == key) throw io::BadRow(fmt::format("{} is null; give it a value", key));
    keys.push_back(field.name.substr(0, field.name.find('#')));
  }
  throw io::BadRow(fmt::format("{} has no {}; the keys found are: {}", what_, key,
                               printable(fmt::to_string(fmt::join(keys, ", ")))));
}

std::string Fields::name(std::string_view key) const {
  std::string text = name_in(key, cell(key));
  if (text.empty()) refuse(key, cell(key), "a name");
  return text;
}

std::string Fields::optional_name(std::string_view key) const {
  return has(key) ? name_in(key, cell(key)) : "";
}

std::size_t Fields::choice(std::string_view key,
                           std::initializer_list<std::string_view> names) const {
  const auto* found = std::ranges::find(names, name_in(key, cell(key)));
  if (found == names.end())
    refuse(key, cell(key), fmt::to_string(fmt::join(std::span(names), " or ")));
  return found - names.begin();
}

Tokens Fields::length(std::string_view key, Tokens least) const {
  return static_cast<Tokens>(whole_number(key, cell(key), least, kMaxRequestTokens));
}

double Fields::time(std::string_view key) const {
  const auto number = static_cast<double>(io::as_number(cell(key)).value_or(NAN));
  if (!std::isfinite(number) || number < 0) refuse(key, cell(key), "a number, 0 or more");
  return number;
}

std::optional<double> Fields::optional_time(std::string_view key) const {
  return has(key) ? std::optional(time(key)) : std::nullopt;
}

std::span<const io::Cell> Fields::list(std::string_view key) const {
  const io::Field* field = row_->find(key);
  if (!field) return {};
  if (!field->is_list) refuse(key, field->value, "a list");
  return row_->items(*field);
}

void Fields::ids(std::string_view key, std::vector<std::uint64_t>& into) const {
  into.clear();
  append_ids(key, list(key), into);
}

Tags Fields::tags() const {
  Tags tags;
  for (const io::Field& field : row_->fields) {
    if (io::is_null(field.value) || field.name == "request_id") continue;
    if (const TagColumn* column = find_tag_column(field.name))
      column->read(field.name, field.value, tags);
  }
  return tags;
}

GraphRow::Dependency Fields::dependency() const {
  return {.request_id = name("request_id"),
          .trigger = static_cast<Trigger>(choice("trigger", {"dispatch", "completion"})),
          .relation = static_cast<Relation>(
              choice("relation", {"sequence", "spawn", "join", "replay_barrier"}))};
}

}  // namespace servecast::workload
