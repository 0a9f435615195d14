#include "workload/formats/values.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>

#include "base/spelling.h"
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
  }
  return time;
}

std::optional<TimeUnit> unit_since_1970(double count) {
  for (const TimeUnit unit : {TimeUnit::kSeconds, TimeUnit::kMilliseconds, TimeUnit::kMicroseconds,
                              TimeUnit::kNanoseconds})
    if (const long double ms = in_ms(count, unit); ms >= 1e12 && ms < 4e12) return unit;
  return std::nullopt;
}

std::string left_out_failures(std::int64_t rows) {
  return fmt::format("left out {} failed request{} whose length was not recorded", rows,
                     rows == 1 ? "" : "s");
}

std::string_view name_of(TimeUnit unit) {
  constexpr auto kNames = std::to_array<std::string_view>({"s", "ms", "us", "ns"});
  return kNames.at(static_cast<std::size_t>(unit));
}

}  // namespace servecast::workload
