#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace servecast::report {

/// What an answer is written on. It takes plain text and decides the layout.
class Page {
 public:
  enum class Style : std::uint8_t { kPlain, kStrong, kFaint, kAlert };

  virtual ~Page() = default;

  /// A paragraph across the whole width.
  void headline(std::string_view text, Style style = Style::kStrong) { add_headline(text, style); }
  /// A label in the margin, and a paragraph beside it.
  void entry(std::string_view label, std::string_view text, Style label_style = Style::kStrong) {
    add_entry(label, text, label_style);
  }
  /// An entry for each text; the first has the label.
  void list(std::string_view label, std::span<const std::string> texts,
            Style label_style = Style::kStrong) {
    for (const std::string& text : texts) add_entry(std::exchange(label, ""), text, label_style);
  }
  /// A label in the margin, up to five right-aligned cells, and a remark.
  void row(std::string_view label, std::span<const std::string> cells, std::string_view remark = {},
           Style cell_style = Style::kPlain) {
    add_row(label, cells, remark, cell_style);
  }
  /// Parts what came before from what follows.
  virtual void gap() = 0;

 protected:
  virtual void add_headline(std::string_view text, Style style) = 0;
  virtual void add_entry(std::string_view label, std::string_view text, Style label_style) = 0;
  virtual void add_row(std::string_view label, std::span<const std::string> cells,
                       std::string_view remark, Style cell_style) = 0;
};

}  // namespace servecast::report
