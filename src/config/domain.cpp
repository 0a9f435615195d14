#include "config/domain.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "config/scalar.h"

namespace servecast::config {
namespace {

constexpr std::uint32_t kGridSteps = 1024;
constexpr std::uint32_t kCoarseSteps = 32;
constexpr double kMaxSteps = 1e9;

/// 0.1 + 0.2 is written 0.3.
Value tidy_number(double real, int digits) {
  return Value::of_number(parse_decimal(fmt::format("{:.{}g}", real, digits)).value_or(real));
}

const Field* find_among(std::span<const Field> fields, std::string_view path) {
  for (const Field& field : fields) {
    if (field.path == path) return &field;
    if (field.type == Field::Type::kMapping && path.starts_with(std::string(field.path) + '.'))
      return find_among(field.items(), path.substr(field.path.size() + 1));
  }
  return nullptr;
}

struct Range {
  double min = 0;
  double max = 0;
  std::optional<double> step;
  bool is_log = false;
};

Range parse_range(const Value& written, const std::string& key) {
  const std::string where = written.place.prefix() + key + ".range";
  for (const Value& entry : written.items)
    if (entry.key != "min" && entry.key != "max" && entry.key != "step" && entry.key != "scale")
      fail_usage("{} takes min, max, step and scale, not {}", where, printable(entry.key));
  const auto number = [&](std::string_view name) {
    const Value* entry = written.find_path(name);
    const std::optional<double> value = entry ? entry->as_number() : std::nullopt;
    if (!value)
      fail_usage("{} needs a number for {}, as in {{min: 1, max: 8, step: 1}}", where, name);
    return *value;
  };
  Range range{number("min"), number("max")};
  if (written.find_path("step")) range.step = number("step");
  if (const Value* scale = written.find_path("scale")) {
    range.is_log = scale->text == "log";
    if (!range.is_log && scale->text != "linear")
      fail_usage("{}.scale must be linear or log, not {}", where, scale->describe());
  }
  if (range.min > range.max) fail_usage("{} is empty: min is above max", where);
  if (range.step && *range.step <= 0) fail_usage("{}.step must be above 0", where);
  if (range.is_log && (range.step || range.min <= 0))
    fail_usage("{} on a log scale needs a min above 0, and takes no step", where);
  if (range.step && (range.max - range.min) / *range.step > kMaxSteps)
    fail_usage("{} has more than {:g} steps; make them longer", where, kMaxSteps);
  return range;
}

std::vector<Value> grid(const Range& range, bool is_integer, const Place& place) {
  std::vector<Value> values;
  for (std::uint32_t i = 0; i <= kGridSteps; ++i) {
    const double share = static_cast<double>(i) / kGridSteps;
    const double real = range.is_log ? range.min * std::pow(range.max / range.min, share)
                                     : std::lerp(range.min, range.max, share);
    Value value = is_integer ? Value::of_integer(std::llround(real)) : tidy_number(real, 5);
    if (value.number < range.min || value.number > range.max)
      value = Value::of_number(std::clamp(real, range.min, range.max));
    value.place = place;
    if (values.empty() || value.number > values.back().number) values.push_back(std::move(value));
  }
  return values;
}

std::vector<Value> read_choices(const Value& choices, const std::string& key, const Field* field) {
  if (!choices.is_list() || choices.items.empty())
    fail_usage("{}{}.choices must be a list of one value or more, not {}", choices.place.prefix(),
               key, choices.describe());
  std::set<std::string> seen;
  for (const Value& choice : choices.items) {
    const std::string meant = field ? field->convert(choice, key).text : choice.text;
    if (choice.is_scalar() && !seen.insert(meant).second)
      fail_usage("{}{}.choices has {} twice", choice.place.prefix(), key, choice.describe());
  }
  return choices.items;
}

}  // namespace

Domain::Domain(std::vector<Value> values)
    : values_(std::move(values)),
      is_ordered_(std::ranges::all_of(
          values_, [](const Value& value) { return value.as_number().has_value(); })),
      size_(values_.size()) {
  if (is_ordered_) std::ranges::stable_sort(values_, {}, &Value::as_number);
}

bool Domain::is_domain(const Value& written) {
  return written.find("choices") != nullptr || written.find("range") != nullptr;
}

Domain Domain::read(const Value& written, const std::string& key, const Field* field) {
  if (!is_domain(written)) {
    if (field) field->convert(written, key);
    return Domain({written});
  }
  if (written.items.size() > 1)
    fail_usage("{}{} takes either choices or range, and nothing beside it", written.place.prefix(),
               key);
  const Value& form = written.items.front();
  return form.key == "range" ? read_range(form, key, field)
                             : Domain(read_choices(form, key, field));
}

Domain Domain::read_range(const Value& written, const std::string& key, const Field* field) {
  const Range range = parse_range(written, key);
  const bool is_integer = field != nullptr && field->type == Field::Type::kInteger;
  if (field) {
    if (!is_integer && field->type != Field::Type::kNumber)
      fail_usage("{}{} is not a number, so it takes choices and no range", written.place.prefix(),
                 key);
    for (const std::string_view end : {"min", "max"}) field->convert(*written.find(end), key);
  }
  if (is_integer && !range.is_log && (!range.step || *range.step != std::floor(*range.step)))
    fail_usage("{}{} is an integer, so its range needs a whole step, or scale: log",
               written.place.prefix(), key);
  if (!range.step) {
    Domain domain(grid(range, is_integer, written.place));
    domain.stride_ = is_integer ? 1 : std::max<std::uint32_t>((domain.size_ - 1) / kCoarseSteps, 1);
    return domain;
  }
  Domain domain;
  domain.min_ = range.min;
  domain.step_ = *range.step;
  domain.is_integer_ = is_integer;
  const double steps = (range.max - range.min) / *range.step;
  domain.size_ = static_cast<std::uint32_t>(is_integer ? steps : steps + 1e-9) + 1;
  domain.place_ = written.place;
  return domain;
}

Value Domain::at(std::uint32_t index) const {
  if (!values_.empty()) return values_.at(index);
  const double real = min_ + (step_ * index);
  Value value = is_integer_ ? Value::of_integer(std::llround(real)) : tidy_number(real, 12);
  value.place = place_;
  return value;
}

const Field* find_field(std::string_view key) {
  std::string general(key);
  for (const Role role : {Role::kAggregated, Role::kPrefill, Role::kDecode})
    if (const std::string prefix = Worker{.role = role}.key(""); key.starts_with(prefix))
      general = std::string(kRolePrefix).append(key.substr(prefix.size()));
  for (const Section& section : sections()) {
    if (!general.starts_with(section.prefix)) continue;
    const std::string_view path = std::string_view(general).substr(section.prefix.size());
    if (const Field* field = find_among(section.fields, path)) return field;
  }
  return nullptr;
}

}  // namespace servecast::config
