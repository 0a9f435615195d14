#include "io/cell.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <ctime>

#include "base/random.h"
#include "base/spelling.h"

namespace servecast::io {
namespace {

constexpr std::string_view kDigits = "0123456789";

template <typename Number>
std::optional<Number> parse(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

bool is_exact_whole(double number) {
  return std::abs(number) <= 0x1p53 && number == std::trunc(number);
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text = text.substr(0, text.find_last_not_of(kBlanks) + 1);
  return text.empty() ? text : text.substr(text.find_first_not_of(kBlanks));
}

std::optional<long double> as_number(const Cell& cell) {
  if (const auto* whole = std::get_if<std::uint64_t>(&cell)) return *whole;
  if (const auto* negative = std::get_if<std::int64_t>(&cell)) return *negative;
  if (const auto* real = std::get_if<double>(&cell)) return *real;
  const auto* text = std::get_if<std::string_view>(&cell);
  if (!text) return std::nullopt;
  if (const auto whole = parse<std::uint64_t>(trim(*text))) return *whole;
  const auto real = parse<double>(trim(*text));
  return real && std::isfinite(*real) ? real : std::nullopt;
}

std::optional<long double> as_date_ms(const Cell& cell) {
  namespace chrono = std::chrono;
  const auto* given = std::get_if<std::string_view>(&cell);
  if (!given) return std::nullopt;
  std::string text(trim(*given));
  // A year has four digits: in 01-02-24 any of the three could be it.
  if (text.find_first_not_of(kDigits) != 4) return std::nullopt;
  if (text[4] == '/') std::ranges::replace(text, '/', '-');
  std::ranges::replace(text, ',', '.');
  if (text.ends_with(" UTC")) text.resize(text.size() - 4);
  std::tm parts{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%d", &parts);
  if (rest) rest = ::strptime(rest + (*rest == 'T' ? 1 : 0), " %H:%M", &parts);
  const bool has_seconds = rest != nullptr && *rest == ':';
  if (has_seconds) rest = ::strptime(rest, ":%S", &parts);
  if (!rest) return std::nullopt;
  double fraction_s = 0;
  if (has_seconds && *rest == '.')
    rest = std::from_chars(rest, text.data() + text.size(), fraction_s).ptr;
  if (*rest != '\0') rest = ::strptime(rest, " %z", &parts);
  const auto date = chrono::year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
  if (rest != text.data() + text.size() || !date.ok()) return std::nullopt;
  const auto time = chrono::sys_days(date) + chrono::hours(parts.tm_hour) +
                    chrono::minutes(parts.tm_min) + chrono::seconds(parts.tm_sec - parts.tm_gmtoff);
  return time.time_since_epoch().count() * 1000.0L + fraction_s * 1000.0L;
}

std::optional<long double> as_packed_date_ms(const Cell& cell) {
  const auto* given = std::get_if<std::string_view>(&cell);
  std::string text = given ? std::string(trim(*given)) : quote(cell);
  if (!text.starts_with("20")) return std::nullopt;
  if (text.find('T') == 8) text.erase(8, 1);
  const std::size_t digits = std::min(text.find_first_not_of(kDigits), text.size());
  if (digits != 12 && digits != 14 && digits != 17) return std::nullopt;
  if (digits == 12) text.insert(12, "00");
  if (digits == 17) text.insert(14, ".");
  text.insert(12, ":").insert(10, ":").insert(8, " ").insert(6, "-").insert(4, "-");
  return as_date_ms(std::string_view(text));
}

std::optional<std::uint64_t> as_id(const Cell& cell) {
  if (const auto* whole = std::get_if<std::uint64_t>(&cell)) return *whole;
  if (const auto* negative = std::get_if<std::int64_t>(&cell)) return *negative;
  if (const auto* real = std::get_if<double>(&cell); real && is_exact_whole(*real))
    return static_cast<std::int64_t>(*real);
  const auto* given = std::get_if<std::string_view>(&cell);
  const std::string_view text = given ? trim(*given) : "";
  if (text.empty()) return std::nullopt;
  if (const auto whole = parse<std::uint64_t>(text)) return whole;
  if (const auto negative = parse<std::int64_t>(text)) return *negative;
  return RandomStream(0, text).bits();
}

std::optional<std::string> as_name(const Cell& cell) {
  if (std::holds_alternative<std::monostate>(cell)) return "";
  if (const auto* text = std::get_if<std::string_view>(&cell)) return std::string(trim(*text));
  if (const auto* whole = std::get_if<std::uint64_t>(&cell)) return std::to_string(*whole);
  if (const auto id = as_id(cell)) return std::to_string(static_cast<std::int64_t>(*id));
  return std::nullopt;
}

std::string quote(const Cell& cell) {
  if (const auto* text = std::get_if<std::string_view>(&cell)) return '"' + printable(*text) + '"';
  if (const auto* other = std::get_if<Verbatim>(&cell)) return printable(trim(other->source));
  if (const auto* whole = std::get_if<std::uint64_t>(&cell)) return std::to_string(*whole);
  if (const auto* negative = std::get_if<std::int64_t>(&cell)) return std::to_string(*negative);
  if (const auto* real = std::get_if<double>(&cell)) return fmt::to_string(*real);
  return "null";
}

}  // namespace servecast::io
