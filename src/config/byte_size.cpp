#include "config/byte_size.h"

#include <fmt/format.h>

#include <cmath>

#include "base/spelling.h"
#include "config/fields/row.h"

namespace servecast::config {
namespace {

constexpr std::string_view kPrefixes = "KMGTP";

}  // namespace

std::optional<std::int64_t> parse_bytes(std::string_view text) {
  std::string rest = lower_case(text);
  const auto strip = [&](char last) {
    const bool ends = rest.ends_with(last);
    if (ends) rest.pop_back();
    return ends;
  };
  strip('b');
  const bool is_binary = strip('i');
  double power = 0;
  for (std::size_t i = 0; i < kPrefixes.size() && power == 0; ++i)
    if (strip(lower_case(kPrefixes)[i])) power = static_cast<double>(i + 1);
  strip(' ');
  const std::optional<double> number = Value::of_text(rest).as_number();
  if (!number || (is_binary && power == 0)) return std::nullopt;
  const double bytes = *number * std::pow(is_binary ? 1024 : 1000, power);
  if (bytes < 0 || bytes > row::kMaxBytes) return std::nullopt;
  return std::llround(bytes);
}

std::string spell_bytes(std::int64_t bytes) {
  std::size_t power = 0;
  for (; bytes > 0 && bytes % 1024 == 0 && power < kPrefixes.size(); ++power) bytes /= 1024;
  return power == 0 ? fmt::format("{}B", bytes)
                    : fmt::format("{}{}iB", bytes, kPrefixes[power - 1]);
}

}  // namespace servecast::config
