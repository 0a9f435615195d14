#include "io/written_numbers.h"

#include <algorithm>
#include <string>

namespace servecast::io {
namespace {

bool is_grouped(std::string_view text, char mark) {
  if (text.size() < 5 || text.size() % 4 == 0 || text.starts_with('0')) return false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool is_digit = text[i] >= '0' && text[i] <= '9';
    if ((text.size() - i) % 4 == 0 ? text[i] != mark : !is_digit) return false;
  }
  return true;
}

std::optional<long double> with_decimal_comma(std::string_view written) {
  std::string text(written);
  std::ranges::replace(text, ',', '.');
  return as_number(std::string_view(text));
}

/// A number whose thousands cannot be taken for decimals: `1,250.5`, `1.250,5` or `1 250`.
std::optional<long double> plainly_grouped(std::string_view written) {
  constexpr std::size_t kLongest = 64;
  if (written.size() > kLongest || written.find_first_not_of("0123456789") > 3) return std::nullopt;
  std::string text(written);
  for (const std::string_view space : {"\u00A0", "\u202F"})
    for (std::size_t at = text.find(space); at != std::string::npos; at = text.find(space, at))
      text.replace(at, space.size(), " ");
  const std::size_t point = std::min(text.find_last_of(",."), text.size());
  for (const char mark : {' ', ',', '.'}) {
    if (text[point] == mark || !is_grouped(std::string_view(text).substr(0, point), mark)) continue;
    const auto whole_end = text.begin() + static_cast<std::ptrdiff_t>(point);
    text.erase(std::remove(text.begin(), whole_end, mark), whole_end);
    return with_decimal_comma(text);
  }
  return std::nullopt;
}

}  // namespace

bool may_have_thousands(const Cell& cell) {
  const auto* text = std::get_if<std::string_view>(&cell);
  return text != nullptr && (is_grouped(*text, ',') || is_grouped(*text, '.'));
}

std::optional<long double> WrittenNumbers::count(const Cell& cell) const {
  const auto* text = std::get_if<std::string_view>(&cell);
  if (!text) return as_number(cell);
  if ((expects_comma_ || has_seen_comma_) && may_have_thousands(cell)) return std::nullopt;
  if (!is_grouped(*text, ',')) {
    const auto number = with_decimal_comma(*text);
    return number ? number : plainly_grouped(*text);
  }
  std::string digits(*text);
  std::erase(digits, ',');
  return as_number(std::string_view(digits));
}

std::optional<long double> WrittenNumbers::measure(const Cell& cell) {
  const auto* text = std::get_if<std::string_view>(&cell);
  if (!text) return as_number(cell);
  const bool has_comma = text->find(',') != std::string_view::npos;
  const bool is_doubtful = has_comma ? !expects_comma_ && !has_seen_comma_ && is_grouped(*text, ',')
                                     : has_seen_comma_ && is_grouped(*text, '.');
  if (is_doubtful) return std::nullopt;
  auto number = has_comma ? with_decimal_comma(*text) : as_number(cell);
  if (!number) number = plainly_grouped(*text);
  if (number && has_comma && (*text)[text->find_last_of(",.")] == ',') has_seen_comma_ = true;
  return number;
}

}  // namespace servecast::io
