#include "workload/formats/values.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "base/spelling.h"
#include "io/written_list.h"
#include "io/written_numbers.h"

namespace servecast::workload {

void refuse(std::string_view name, const io::Cell& cell, std::string_view expected) {
  throw io::BadRow(fmt::format(
      "{} is {}, but must be {}{}", printable(name), io::quote(cell), expected,
      io::may_have_thousands(cell) ? "; its mark may be for thousands or for decimals, so save "
                                     "numbers without thousands separators and with a decimal point"
                                   : ""));
}

const io::Field& required(const io::Row& row, std::string_view name) {
  if (const io::Field* field = row.find(name)) return *field;
  throw io::BadRow(fmt::format("the row has no {}", name));
}

std::int64_t whole_number(std::string_view name, const io::Cell& cell, std::int64_t least,
                          std::int64_t most) {
  const auto number = static_cast<double>(io::as_number(cell).value_or(NAN));
  if (number >= static_cast<double>(least) && number <= static_cast<double>(most) &&
      number == static_cast<double>(static_cast<std::int64_t>(number)))
    return static_cast<std::int64_t>(number);
  refuse(name, cell, fmt::format("a whole number from {} to {}", least, most));
}

std::string name_in(std::string_view name, const io::Cell& cell) {
  std::optional<std::string> text = io::as_name(cell);
  if (!text) refuse(name, cell, "text or a whole number");
  return *std::move(text);
}

std::span<const io::Cell> list_in(const io::Row& row, const io::Field* field,
                                  std::vector<io::Cell>& storage) {
  if (field == nullptr || io::is_null(field->value)) return {};
  const auto items = io::as_list(row, *field, storage);
  if (!items) refuse(field->name, field->value, "a list such as [0, 1, 2]");
  return *items;
}

void append_ids(std::string_view name, std::span<const io::Cell> items,
                std::vector<std::uint64_t>& ids) {
  ids.resize(ids.size() + items.size());
  for (auto next = ids.end() - std::ssize(items); const io::Cell& item : items) {
    if (const auto* whole = std::get_if<std::uint64_t>(&item)) [[likely]]
      *next++ = *whole;
    else if (const auto id = io::as_id(item))
      *next++ = *id;
    else
      throw io::BadRow(
          fmt::format("{} holds {}, but an id is text or a whole number written in full",
                      printable(name), io::quote(item)));
  }
}

long double in_ms(long double time, TimeUnit unit) {
  switch (unit) {
    case TimeUnit::kSeconds:
      return time * 1000;
    case TimeUnit::kMilliseconds:
      return time;
    case TimeUnit::kMicroseconds:
      return time / 1000;
    case TimeUnit::kNanoseconds:
      return time / 1'000'000;
    case TimeUnit::kDays:
      return time * 86'400'000;
  }
  return time;
}

std::optional<TimeUnit> unit_since_1970(double count) {
  for (const TimeUnit unit : {TimeUnit::kSeconds, TimeUnit::kMilliseconds, TimeUnit::kMicroseconds,
                              TimeUnit::kNanoseconds})
    if (const long double ms = in_ms(count, unit); ms >= 1e12 && ms < 4e12) return unit;
  return std::nullopt;
}

bool is_moment(const io::Cell& cell) {
  const auto number = io::as_number(cell);
  return (number && unit_since_1970(static_cast<double>(*number))) || io::as_date_ms(cell) ||
         io::as_packed_date_ms(cell);
}

std::string left_out_failures(std::int64_t rows) {
  return fmt::format("left out {} failed request{} whose length was not recorded", rows,
                     rows == 1 ? "" : "s");
}

}  // namespace servecast::workload
