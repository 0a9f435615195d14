#include "io/written_list.h"

#include <boost/spirit/home/x3.hpp>
#include <cmath>
#include <string_view>

namespace servecast::io {
namespace {

/// What an item without quotes stands for. `12e34` may be hexadecimal, so it stays text.
Cell bare_item(std::string_view text) {
  if (text == "...") return Verbatim{text};
  if (text == "None" || text == "null" || text == "nan" || text == "NaN") return {};
  const auto number =
      text.find_first_of(".+") == std::string_view::npos ? std::nullopt : as_number(text);
  if (!number || *number != std::trunc(*number)) return text;
  // A spreadsheet rounds long numbers to 1.8E+19.
  if (text.find('+') != std::string_view::npos) return Verbatim{text};
  return static_cast<double>(*number);
}

bool parse_list(std::string_view text, std::vector<Cell>& items) {
  namespace x3 = boost::spirit::x3;
  const auto view = [](auto& context) {
    return std::string_view(x3::_attr(context).begin(), x3::_attr(context).end());
  };
  const auto keep_text = [&](auto& context) { items.emplace_back(view(context)); };
  const auto keep_bare = [&](auto& context) { items.push_back(bare_item(view(context))); };
  const auto quoted = [&](char mark) {
    return mark >> x3::raw[*~x3::char_(mark)][keep_text] >> mark;
  };
  const auto bare = x3::raw[+~x3::char_("[](){},;|'\" \t\r\n")][keep_bare];
  const auto value = quoted('"') | quoted('\'') | bare;
  const auto typed = "np." >> +x3::char_("a-z0-9_") >> '(' >> value >> ')';
  const auto blanks = *x3::char_(" \t\r\n");
  const auto body = blanks >> *((typed | value) >> blanks >> -x3::char_(",;|") >> blanks);
  const auto opening = x3::lit("array([") | "c(" | x3::char_("[({");
  const auto closing = x3::lit("])") | x3::char_("])}");
  const char* at = text.data();
  return x3::parse(at, at + text.size(), (opening >> body >> closing | body) >> x3::eoi);
}

}  // namespace

std::optional<std::span<const Cell>> as_list(const Row& row, const Field& field,
                                             std::vector<Cell>& storage) {
  if (field.is_list) return row.items(field);
  const auto* text = std::get_if<std::string_view>(&field.value);
  storage.clear();
  if (text == nullptr || !parse_list(trim(*text), storage)) return std::nullopt;
  return storage;
}

}  // namespace servecast::io
