#include "report/json_stream.h"

#include <algorithm>
#include <charconv>

namespace servecast::report {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{256} * 1024;
constexpr std::size_t kLongestNumber = 32;

}  // namespace

template <typename Number>
std::string_view JsonStream::spell(Number value) {
  char* begin = take(kLongestNumber);
  const char* end = std::to_chars(begin, begin + kLongestNumber, value).ptr;
  size_ = static_cast<std::size_t>(end - buffer_.data());
  return {begin, end};
}

void JsonStream::open(char bracket) {
  if (size_ >= kPieceBytes) flush();
  put(bracket);
  if (indent_) *indent_ += 2;
  empty_ = true;
}

void JsonStream::close(char bracket) {
  if (indent_) *indent_ -= 2;
  if (!empty_) new_line();
  put(bracket);
  empty_ = false;
}

void JsonStream::text(std::string_view value) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (!std::ranges::all_of(value, is_plain)) {
    raw(json_string(value));
    return;
  }
  put('"');
  raw(value);
  put('"');
}

void JsonStream::integer(std::optional<std::int64_t> value) {
  if (value) {
    spell(*value);
  } else {
    null();
  }
}

void JsonStream::real(std::optional<double> value) {
  if (!value) {
    null();
    return;
  }
  // Readers take a column's type from its values.
  if (std::ranges::none_of(spell(*value), [](char c) { return c == '.' || c == 'e'; })) raw(".0");
}

// Whole nanoseconds have an exact decimal form, which is quicker to find than a double's.
void JsonStream::ms(Time from, Time to) {
  if (to == kNever) {
    null();
    return;
  }
  constexpr std::int64_t kNsPerMs = 1'000'000;
  const std::int64_t ns = (to - from).count();
  spell(ns / kNsPerMs);
  const std::size_t point = size_;
  spell(static_cast<std::uint32_t>(kNsPerMs + ns % kNsPerMs));
  buffer_[point] = '.';  // in place of the 1 that kept the leading zeros
  while (size_ > point + 2 && buffer_[size_ - 1] == '0') --size_;
}

void JsonStream::flush() {
  sink_({buffer_.data(), size_});
  size_ = 0;
}

void JsonStream::grow(std::size_t bytes) { buffer_.resize(2 * (size_ + bytes)); }

void JsonStream::new_line() {
  if (!indent_) return;
  const auto indent = *indent_;
  put('\n');
  std::fill_n(take(indent), indent, ' ');
}

}  // namespace servecast::report
