#include "io/json_rows.h"

#include <simdjson.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "io/json_splitter.h"
#include "io/plain_json.h"
#include "io/utf8.h"

namespace servecast::io {
namespace {

namespace json = simdjson::ondemand;

static_assert(TextStream::kPadding >= simdjson::SIMDJSON_PADDING);

Cell read_number(json::value& value) {
  if (std::int64_t negative = 0; value.get(negative) == simdjson::SUCCESS) return negative;
  std::string_view token = value.raw_json_token();
  token = token.substr(0, token.find_first_of(" \t\r\n"));
  if (token.find_first_not_of("-0123456789") == std::string_view::npos) return token;
  if (double real = 0; value.get(real) == simdjson::SUCCESS) return real;
  return Verbatim{token};
}

Cell read_cell(json::value& value) {
  if (std::uint64_t whole = 0; value.get(whole) == simdjson::SUCCESS) return whole;
  // Python writes these, which are not JSON. `-Infinity` passes for a number.
  if (value.raw_json_token().starts_with("NaN")) return {};
  if (value.raw_json_token().starts_with("Infinity")) return Verbatim{"Infinity"};
  switch (value.type()) {
    case json::json_type::number:
      return read_number(value);
    case json::json_type::string:
      return std::string_view(value.get_string());
    default:
      return value.is_null() ? Cell{} : Verbatim{value.raw_json()};
  }
}

void read_field(json::field source, Row& row) {
  Field& field = row.fields.emplace_back(Field{source.escaped_key()});
  json::value& value = source.value();
  if (!value.raw_json_token().starts_with('[')) {
    field.value = read_cell(value);
    return;
  }
  const char* const start = value.raw_json_token().data();
  field.is_list = true;
  field.first_item = row.list_items.size();
  for (json::value item : value.get_array()) {
    // Most of a trace is lists of ids.
    if (std::uint64_t whole = 0; item.get(whole) == simdjson::SUCCESS)
      row.list_items.emplace_back(whole);
    else
      row.list_items.push_back(read_cell(item));
  }
  field.item_count = row.list_items.size() - field.first_item;
  field.value = Verbatim{{start, value.current_location().value()}};
}

/// `text` is padded.
bool parse_object(json::parser& parser, std::string_view text, Row& row) try {
  row.fields.clear();
  row.list_items.clear();
  json::document document = parser.iterate(text, text.size() + TextStream::kPadding);
  for (json::field field : document.get_object()) read_field(field, row);
  return document.at_end();
} catch (const simdjson::simdjson_error&) {
  return false;
}

/// What a cell holds that may be JSON: a nested value, or text as in CSV.
std::string_view source_of(const Cell& cell) {
  if (const auto* nested = std::get_if<Verbatim>(&cell)) return nested->source;
  const auto* text = std::get_if<std::string_view>(&cell);
  return text && (text->starts_with('{') || text->starts_with('[')) ? *text : "";
}

class JsonRows final : public RowReader {
 public:
  explicit JsonRows(std::unique_ptr<TextStream> stream)
      : stream_(std::move(stream)), splitter_(*stream_) {}

  bool read(Row& row) override {
    const std::string_view text = read_text(row);
    if (text.empty()) return false;
    if (read_plain_object(text, row)) return true;
    check_depth(text);
    if (parse_object(parser_, text, row)) return true;
    require_utf8(text, stream_->name(), row.line, Error::Kind::kRun);
    throw BadRow(why_unreadable(text));
  }

  std::string_view read_text(Row& row) override {
    if (!std::exchange(repeats_, false)) {
      text_ = splitter_.next(row);
      place_ = {row.line, row.number};
    }
    std::tie(row.line, row.number) = place_;
    return text_;
  }

  void unread() override { repeats_ = true; }
  std::int64_t size_bytes() const override { return stream_->size_bytes(); }

 private:
  std::unique_ptr<TextStream> stream_;
  JsonSplitter splitter_;
  json::parser parser_;
  std::string_view text_;
  std::pair<std::int64_t, std::int64_t> place_;
  bool repeats_ = false;
};

}  // namespace

std::unique_ptr<RowReader> open_json_rows(std::unique_ptr<TextStream> stream) {
  return std::make_unique<JsonRows>(std::move(stream));
}

void check_depth(std::string_view text) {
  // A shorter row cannot close so many brackets, and the parser will say so.
  if (std::ssize(text) / 2 <= kMaxJsonDepth) return;
  const auto opens = [](char letter) { return letter == '[' || letter == '{'; };
  if (std::ranges::count_if(text, opens) <= kMaxJsonDepth) return;
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); at += 1 + std::strcspn(&text[at] + 1, "[]{}\"\\\n")) {
    const char letter = text[at];
    if (letter == '"') in_string = !in_string;
    if (letter == '\\' && at + 1 < text.size()) ++at;
    if (in_string) continue;
    if (letter == ']' || letter == '}') --depth;
    if (opens(letter) && ++depth > kMaxJsonDepth)
      throw BadRow("lists and objects nest past the limit of " + std::to_string(kMaxJsonDepth));
  }
}

std::string why_unreadable(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  constexpr std::size_t kShown = 60;
  if (!text.starts_with('{'))
    return "expected a JSON object, in JSON Lines or a JSON array, but found " +
           quote(Verbatim{text.substr(0, kShown)});
  if (text.find("}\r") != std::string_view::npos)
    return "lines end in CR alone; save the file with LF or CRLF line ends";
  if (text.ends_with(',') || text.ends_with(",}")) return "the row ends with a comma; remove it";
  if (!text.ends_with('}')) return "the row does not end in }; it may be cut short";
  return "the row is not one valid JSON object; check its commas, quotes and brackets";
}

std::optional<std::string> as_json(const Cell& cell) {
  if (const std::string_view source = source_of(cell); !source.empty()) {
    simdjson::dom::parser parser;
    if (simdjson::dom::element value;
        parser.parse(source.data(), source.size()).get(value) == simdjson::SUCCESS)
      return simdjson::minify(value);
  }
  if (std::holds_alternative<Verbatim>(cell)) return std::nullopt;
  const auto* text = std::get_if<std::string_view>(&cell);
  if (!text) return quote(cell);
  simdjson::builder::string_builder quoted;
  quoted.escape_and_append_with_quotes(*text);
  return std::string(quoted.view().value());
}

struct NestedRow::Parser {
  json::parser parser;
  std::string padded;
};

NestedRow::NestedRow() : parser_(std::make_unique<Parser>()) {}
NestedRow::~NestedRow() = default;

bool NestedRow::parse(const Cell& cell) {
  const std::string_view source = source_of(cell);
  parser_->padded.assign(source).append(TextStream::kPadding, ' ');
  const std::string_view text(parser_->padded.data(), source.size());
  return read_plain_object(text, row_) || parse_object(parser_->parser, text, row_);
}

}  // namespace servecast::io
