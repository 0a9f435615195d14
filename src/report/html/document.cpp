#include "report/html/document.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <span>

// Read-only data, which is not paged in unless a report is written.
asm(R"(
  .pushsection .rodata.servecast_page, "a"
  .globl servecast_page
  .hidden servecast_page
servecast_page:
  .incbin ")" SERVECAST_PAGE R"("
  .byte 0
  .popsection
)");
extern "C" const char servecast_page[];  // NOLINT(*-avoid-c-arrays)

namespace servecast::report::html {
namespace {

constexpr std::string_view kDataMark = "@DATA@";

std::string_view style_name(Page::Style style) {
  constexpr std::array<std::string_view, 4> kNames = {"plain", "strong", "faint", "alert"};
  return kNames.at(static_cast<std::size_t>(style));
}

std::string json_strings(std::span<const std::string> texts) {
  std::vector<std::string> quoted;
  for (const std::string& text : texts) quoted.push_back(json_string(text));
  return fmt::format("[{}]", fmt::join(quoted, ","));
}

/// Without a `<`, nothing in the data can end its element or start a comment.
std::string for_script_element(std::string_view json) {
  std::string safe;
  safe.reserve(json.size());
  for (const char letter : json) {
    if (letter == '<') {
      safe += "\\u003c";
    } else {
      safe += letter;
    }
  }
  return safe;
}

}  // namespace

std::string Blocks::json() const { return fmt::format("[{}]", fmt::join(blocks_, ",")); }

void Blocks::add_headline(std::string_view text, Style style) {
  blocks_.push_back(fmt::format(R"({{"type":"headline","style":"{}","text":{}}})",
                                style_name(style), json_string(text)));
}

void Blocks::add_entry(std::string_view label, std::string_view text, Style label_style) {
  blocks_.push_back(fmt::format(R"({{"type":"entry","style":"{}","label":{},"text":{}}})",
                                style_name(label_style), json_string(label), json_string(text)));
}

void Blocks::add_row(std::string_view label, std::span<const std::string> cells,
                     std::string_view remark, Style cell_style) {
  blocks_.push_back(fmt::format(
      R"({{"type":"row","style":"{}","label":{},"cells":{},"remark":{}}})", style_name(cell_style),
      json_string(label), json_strings(cells), json_string(remark)));
}

void write_document(const Document& document, const Sink& sink) {
  const std::string_view page = servecast_page;
  const std::size_t mark = page.rfind(kDataMark);
  sink(page.substr(0, mark));
  sink(for_script_element(fmt::format(
      R"({{"version":"{}","kind":"{}","subject":{},"answer":{},"omissions":{},"study":{},)"
      R"("measured":{},"runs":[{}]}})",
      SERVECAST_VERSION, document.kind, json_string(document.subject), document.answer.json(),
      json_strings(document.omissions), document.study, document.measured,
      fmt::join(document.runs, ","))));
  sink(page.substr(mark + kDataMark.size()));
}

}  // namespace servecast::report::html
