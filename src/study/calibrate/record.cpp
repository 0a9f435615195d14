#include "study/calibrate/record.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/spelling.h"
#include "workload/formats/values.h"

namespace servecast::study {
namespace {

struct Unit {
  std::string_view suffix;
  long double ms;
};

constexpr auto kUnits = std::to_array<Unit>(
    {{"_ms", 1}, {"_s", 1e3L}, {"_sec", 1e3L}, {"_seconds", 1e3L}, {"_us", 1e-3L}, {"_ns", 1e-6L}});

[[noreturn]] void refuse_number(const io::Field& field, std::string_view expected) {
  workload::refuse(
      field.name, field.value,
      io::may_have_thousands(field.value) ? "written without a thousands separator" : expected);
}

}  // namespace

std::string folded_name(std::string_view name) {
  std::string folded;
  for (const char letter : lower_case(name)) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9')) {
      folded += letter;
    } else if (!folded.empty() && folded.back() != '_') {
      folded += '_';
    }
  }
  if (folded.ends_with('_')) folded.pop_back();
  return folded;
}

Record::Record(const io::Row& row, io::WrittenNumbers& numbers) : row_(&row), numbers_(&numbers) {
  for (const io::Field& field : row.fields) names_.push_back(folded_name(field.name));
}

const io::Field* Record::find(Names names) const {
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(names_, name);
    if (found == names_.end()) continue;
    if (std::count(found, names_.end(), name) > 1)
      throw io::BadRow(fmt::format("two columns are called {}; remove or rename one", name));
    const io::Field& field = row_->fields[found - names_.begin()];
    if (!io::is_null(field.value)) return &field;
  }
  return nullptr;
}

bool Record::has_column(std::string_view name) const {
  return std::ranges::find(names_, name) != names_.end();
}

std::string Record::text(Names names) const {
  const io::Field* field = find(names);
  if (field == nullptr) return "";
  if (const auto* other = std::get_if<io::Verbatim>(&field->value))
    return std::string(io::trim(other->source));
  if (const auto* real = std::get_if<double>(&field->value)) return fmt::to_string(*real);
  return io::as_name(field->value).value_or("");
}

bool Record::is_true(Names names) const {
  const std::string truth = lower_case(text(names));
  return truth == "true" || truth == "1" || truth == "yes";
}

long double Record::measure(const io::Field& field) const {
  const std::optional<long double> value = numbers_->measure(field.value);
  if (!value || *value < 0) refuse_number(field, "a plain number from 0 up");
  return *value;
}

std::optional<double> Record::number(Names names, double most) const {
  const io::Field* field = find(names);
  if (field == nullptr) return std::nullopt;
  const auto value = static_cast<double>(measure(*field));
  if (value > most) workload::refuse(field->name, field->value, fmt::format("at most {:g}", most));
  return value;
}

std::optional<double> Record::count(Names names, double most) const {
  const io::Field* field = find(names);
  if (field == nullptr) return std::nullopt;
  const auto value = static_cast<double>(numbers_->count(field->value).value_or(-1));
  if (value < 0 || value > most)
    refuse_number(*field, fmt::format("a number from 0 to {:.0f}", most));
  return value;
}

std::optional<long double> Record::time_ms(Names stems) const {
  for (const std::string_view stem : stems)
    for (const Unit& unit : kUnits)
      if (const io::Field* field = find({std::string(stem).append(unit.suffix)}))
        return measure(*field) * unit.ms;
  return std::nullopt;
}

std::span<const io::Cell> Record::items(std::string_view name) const {
  const io::Field* field = find({name});
  if (field == nullptr) return {};
  if (!field->is_list) workload::refuse(field->name, field->value, "a JSON list");
  return row_->items(*field);
}

std::vector<double> Record::numbers(std::string_view name) const {
  std::vector<double> values;
  for (const io::Cell& cell : items(name))
    values.push_back(static_cast<double>(measure({.name = name, .value = cell})));
  return values;
}

Record Record::object(std::string_view name) const {
  const io::Field* field = find({name});
  return object(name, field != nullptr ? field->value : io::Cell{io::Verbatim{"{}"}});
}

Record Record::object(std::string_view name, const io::Cell& cell) const {
  auto nested = std::make_shared<io::NestedRow>();
  if (!nested->parse(cell)) workload::refuse(name, cell, "an object");
  Record record(nested->row(), *numbers_);
  record.nested_ = std::move(nested);
  return record;
}

}  // namespace servecast::study
