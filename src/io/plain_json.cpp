#include "io/plain_json.h"

#include <charconv>
#include <cstddef>
#include <system_error>

namespace servecast::io {
namespace {

/// Walks text that ends in a closing bracket, at which every loop stops.
class PlainScanner {
 public:
  explicit PlainScanner(std::string_view text) : at_(text.data()) {}

  const char* position() const { return at_; }

  /// Passes `mark`, which is no closing bracket, and a space after it.
  bool take(char mark) {
    if (*at_ != mark) return false;
    ++at_;
    if (*at_ == ' ') ++at_;
    return true;
  }

  bool whole_number(std::uint64_t& number) {
    constexpr std::ptrdiff_t kMostDigits = 19;  // that cannot overflow
    const char* const start = at_;
    for (number = 0; digit() < 10; ++at_) number = 10 * number + digit();
    const std::ptrdiff_t digits = at_ - start;
    return digits == 1 || (digits > 1 && digits <= kMostDigits && *start != '0');
  }

  /// Stops at the `]`.
  template <typename Item>
  bool items(std::vector<Item>& into) {
    if (*at_ == ']') return true;
    do {
      std::uint64_t number = 0;
      if (!whole_number(number)) return false;
      into.emplace_back(number);
    } while (take(','));
    return *at_ == ']';
  }

  /// These two are for text that ends in `}`.
  bool text(std::string_view& letters) {
    if (*at_ != '"') return false;
    const char* const start = ++at_;
    while (*at_ >= ' ' && *at_ < '}' && *at_ != '"' && *at_ != '\\') ++at_;
    letters = {start, at_};
    return *at_++ == '"';
  }

  bool value(Field& field, std::vector<Cell>& list_items) {
    if (*at_ == '"') return text(field.value.emplace<std::string_view>());
    if (*at_ != '[') return number(field.value);
    const char* const start = at_++;
    field.is_list = true;
    field.first_item = list_items.size();
    if (!items(list_items)) return false;
    field.item_count = list_items.size() - field.first_item;
    field.value = Verbatim{{start, ++at_}};
    return true;
  }

 private:
  unsigned digit() const { return static_cast<unsigned char>(*at_) - unsigned{'0'}; }

  bool number(Cell& cell) {
    const char* const start = at_;
    if (!whole_number(cell.emplace<std::uint64_t>())) return false;
    if (*at_ != '.') return true;
    ++at_;
    if (digit() >= 10) return false;
    while (digit() < 10) ++at_;
    return std::from_chars(start, at_, cell.emplace<double>()).ec == std::errc{};
  }

  const char* at_;
};

}  // namespace

// Both are flattened so that the scanner's position stays in a register.
[[gnu::flatten]] bool read_plain_object(std::string_view text, Row& row) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  PlainScanner scanner(text);
  if (!text.ends_with('}') || !scanner.take('{')) return false;
  row.fields.clear();
  row.list_items.clear();
  do {
    Field& field = row.fields.emplace_back();
    if (!scanner.text(field.name) || !scanner.take(':') || !scanner.value(field, row.list_items))
      return false;
  } while (scanner.take(','));
  return scanner.position() == &text.back();
}

[[gnu::flatten]] bool read_plain_list(std::string_view text, std::vector<std::uint64_t>& numbers) {
  numbers.clear();
  PlainScanner scanner(text);
  if (!text.ends_with(']')) return false;
  scanner.take(' ');
  return scanner.items(numbers) && scanner.position() == &text.back();
}

}  // namespace servecast::io
