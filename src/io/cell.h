#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace servecast::io {

/// A value that is neither a number nor text, such as `true` or a nested object.
struct Verbatim {
  std::string_view source;
};

/// One value of a row; `monostate` is null. A whole number too long for 64 bits is text.
using Cell =
    std::variant<std::monostate, std::uint64_t, std::int64_t, double, std::string_view, Verbatim>;

inline bool is_null(const Cell& cell) { return std::holds_alternative<std::monostate>(cell); }

/// `text` without the blanks around it.
std::string_view trim(std::string_view text);

/// A finite number, however it is spelled: `20`, `20.0`, `"20"`. Whole numbers are exact.
std::optional<long double> as_number(const Cell& cell);

/// An ISO 8601 date and time, in milliseconds since 1970. Without a zone it is UTC.
std::optional<long double> as_date_ms(const Cell& cell);

/// The same for a date of this century without its marks, as text or a number: `20250131093000`,
/// `20250131T093000Z`; also to the minute or the millisecond.
std::optional<long double> as_packed_date_ms(const Cell& cell);

/// An identifier as 64 bits: a whole number is itself, even in quotes, and other text is hashed.
/// None for a floating-point number so large that it has lost digits.
std::optional<std::uint64_t> as_id(const Cell& cell);

/// An identifier as text, trimmed: `7`, `7.0` and `" 7"` are the same. Null is empty.
std::optional<std::string> as_name(const Cell& cell);

/// The cell as a message quotes it.
std::string quote(const Cell& cell);

}  // namespace servecast::io
