#include "report/json_stream.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace servecast::report {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{256} * 1024;

template <typename Number>
std::string_view spell(std::array<char, 32>& digits, Number value) {
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr};
}

}  // namespace

void JsonStream::open(char bracket) {
  if (buffer_.size() >= kPieceBytes) flush();
  buffer_ += bracket;
  if (indent_) *indent_ += 2;
  empty_ = true;
}

void JsonStream::close(char bracket) {
  if (indent_) *indent_ -= 2;
  if (!empty_) new_line();
  buffer_ += bracket;
  empty_ = false;
}

JsonStream& JsonStream::item() {
  if (!empty_) buffer_ += ',';
  empty_ = false;
  new_line();
  return *this;
}

JsonStream& JsonStream::key(std::string_view name) {
  item();
  buffer_ += '"';
  buffer_ += name;
  buffer_ += '"';
  buffer_ += ':';
  if (indent_) buffer_ += ' ';
  return *this;
}

void JsonStream::text(std::string_view value) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (!std::ranges::all_of(value, is_plain)) {
    raw(json_string(value));
    return;
  }
  buffer_ += '"';
  buffer_ += value;
  buffer_ += '"';
}

void JsonStream::integer(std::optional<std::int64_t> value) {
  std::array<char, 32> digits{};
  raw(value ? spell(digits, *value) : "null");
}

void JsonStream::real(std::optional<double> value) {
  std::array<char, 32> digits{};
  const std::string_view text = value ? spell(digits, *value) : "null";
  raw(text);
  // Readers take a column's type from its values.
  if (value && text.find_first_of(".e") == std::string_view::npos) raw(".0");
}

// Whole nanoseconds have an exact decimal form, which is quicker to find than a double's.
void JsonStream::ms(Time from, Time to) {
  if (to == kNever) {
    null();
    return;
  }
  constexpr std::int64_t kNsPerMs = 1'000'000;
  const std::int64_t ns = (to - from).count();
  integer(ns / kNsPerMs);
  std::array<char, 32> digits{};
  std::string_view fraction = spell(digits, kNsPerMs + ns % kNsPerMs);
  digits[0] = '.';  // in place of the 1 that kept the leading zeros
  while (fraction.size() > 2 && fraction.back() == '0') fraction.remove_suffix(1);
  raw(fraction);
}

void JsonStream::flush() {
  sink_(buffer_);
  buffer_.clear();
}

void JsonStream::new_line() {
  if (!indent_) return;
  buffer_ += '\n';
  buffer_.append(*indent_, ' ');
}

}  // namespace servecast::report
