#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/json_report.h"
#include "report/page.h"

/// `report.html`: a fixed page (`page/`), followed by the data that it draws.
namespace servecast::report::html {

/// An answer as a list of blocks, which the page lays out.
class Blocks : public Page {
 public:
  void gap() override { blocks_.emplace_back(R"({"type":"gap"})"); }
  std::string json() const;

 protected:
  void add_headline(std::string_view text, Style style) override;
  void add_entry(std::string_view label, std::string_view text, Style label_style) override;
  void add_row(std::string_view label, std::span<const std::string> cells, std::string_view remark,
               Style cell_style) override;

 private:
  std::vector<std::string> blocks_;
};

struct Document {
  std::string_view kind;  ///< `prediction`, `comparison`, `recommendation` or `capacity`
  std::string subject{};  ///< such as the model and the GPUs
  Blocks answer{};
  std::vector<std::string> omissions{};  ///< what the page lacks and why, a sentence each
  std::vector<std::string> runs{};       ///< each from `run_json`
  std::string study = "null";            ///< JSON: the explanation, candidates or curve
  std::string measured = "null";         ///< JSON: a calibration's runs, to draw predictions over
};

void write_document(const Document& document, const Sink& sink);

}  // namespace servecast::report::html
