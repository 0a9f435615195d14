#include "report/html_page.h"

#include <fmt/format.h>

#include <array>

namespace servecast::report {
namespace {

constexpr std::size_t kTableColumns = 7;  // a label, five cells and a remark

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    if (letter == '&') {
      html += "&amp;";
    } else if (letter == '<') {
      html += "&lt;";
    } else if (letter == '>') {
      html += "&gt;";
    } else {
      html += letter;
    }
  }
  return html;
}

}  // namespace

void HtmlPage::add_headline(std::string_view text, Style style) {
  rows_ += "<tr>";
  cell(text, style, kTableColumns, "left");
  rows_ += "</tr>\n";
}

void HtmlPage::add_entry(std::string_view label, std::string_view text, Style label_style) {
  rows_ += "<tr>";
  cell(label, label_style, 1, "left");
  cell(text, Style::kPlain, kTableColumns - 1, "left");
  rows_ += "</tr>\n";
}

void HtmlPage::add_row(std::string_view label, std::span<const std::string> cells,
                       std::string_view remark, Style cell_style) {
  rows_ += "<tr>";
  cell(label, Style::kStrong, 1, "left");
  for (const std::string& text : cells) cell(text, cell_style, 1, "right");
  cell(remark, Style::kFaint, kTableColumns - 1 - cells.size(), "left");
  rows_ += "</tr>\n";
}

void HtmlPage::cell(std::string_view text, Style style, std::size_t columns,
                    std::string_view align) {
  constexpr std::array<std::string_view, 4> kStyles = {"", ";font-weight:bold", ";opacity:0.7",
                                                       ";font-weight:bold;color:#c60"};
  rows_ += fmt::format(R"(<td colspan="{}" style="text-align:{}{}">{}</td>)", columns, align,
                       kStyles.at(static_cast<std::size_t>(style)), escaped(text));
}

}  // namespace servecast::report
