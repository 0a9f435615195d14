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

}  // namespace

bool may_have_thousands(const Cell& cell) {
  const auto* text = std::get_if<std::string_view>(&cell);
  return text != nullptr && (is_grouped(*text, ',') || is_grouped(*text, '.'));
}

std::optional<long double> WrittenNumbers::count(const Cell& cell) const {
  const auto* text = std::get_if<std::string_view>(&cell);
  if (!text) return as_number(cell);
  if ((expects_comma_ || has_seen_comma_) && may_have_thousands(cell)) return std::nullopt;
  if (!is_grouped(*text, ',')) return with_decimal_comma(*text);
  std::string digits(*text);
  std::erase(digits, ',');
  return as_number(std::string_view(digits));
}

std::optional<long double> WrittenNumbers::measure(const Cell& cell) {
  const auto* text = std::get_if<std::string_view>(&cell);
  if (!text) return as_number(cell);
  if (text->find(',') == std::string_view::npos)
    return has_seen_comma_ && is_grouped(*text, '.') ? std::nullopt : as_number(cell);
  if (!expects_comma_ && !has_seen_comma_ && is_grouped(*text, ',')) return std::nullopt;
  const auto number = with_decimal_comma(*text);
  has_seen_comma_ = has_seen_comma_ || number.has_value();
  return number;
}

}  // namespace servecast::io
