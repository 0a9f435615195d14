#include "fit/source_files.h"

#include <fmt/format.h>

#include <fstream>

#include "io/text_file.h"

namespace servecast::fit {
namespace {

/// A file that is edited in memory and then saved.
class SourceFile {
 public:
  explicit SourceFile(std::string path)
      : path_(std::move(path)), text_(io::read_text_file(path_, Error::Kind::kRun)) {}

  /// Replaces what lies between `before` and the next `after`.
  void replace(std::string_view before, std::string_view after, std::string_view with) {
    const std::size_t found = text_.find(before);
    const std::size_t start = found + before.size();
    const std::size_t end = found == std::string::npos ? found : text_.find(after, start);
    if (end == std::string::npos) fail_run("{}: expected '{}', then '{}'", path_, before, after);
    text_.replace(start, end - start, with);
  }

  void save() const {
    if (!(std::ofstream(path_) << text_ << std::flush)) fail_run("cannot write {}", path_);
  }

 private:
  std::string path_;
  std::string text_;
};

}  // namespace

void write_constants(const timing::Constants& constants) {
  SourceFile file(SERVECAST_SOURCE "/data/fitted_constants.inc");
  for (const timing::NamedConstant& constant : timing::kNamedConstants) {
    file.replace(fmt::format("CONSTANT({}, ", constant.name), ",",
                 fmt::to_string(constants.*constant.member));
  }
  file.save();
}

void write_intervals(const Evaluation& evaluation) {
  SourceFile file(SERVECAST_SOURCE "/data/fitted_intervals.inc");
  for (const Band& band : kBands) {
    const Comparisons rows = where(evaluation.by_family, band.covers);
    if (rows.empty()) continue;
    const timing::Interval range = interval(rows, band.metric);
    file.replace(fmt::format("{}{{", band.constant), "}",
                 fmt::format("{:.2f}, {:.2f}", range.low, range.high));
  }
  file.save();
}

void write_accuracy_tables(const std::string& tables) {
  SourceFile file(SERVECAST_SOURCE "/docs/accuracy.md");
  file.replace("<!-- written by fit_timing -->\n", "\n<!-- end -->", tables);
  file.save();
}

void write_estimator_tables(const std::string& tables) {
  SourceFile page(SERVECAST_SOURCE "/docs/accuracy.md");
  page.replace("<!-- written by fit_timing with tables -->\n", "\n<!-- end -->", tables);
  page.save();
}

void write_pinned_predictions(const timing::Constants& constants) {
  const std::vector<Measurement> pinned = read_measurements(kPinnedFolder);
  SourceFile aggregated(fmt::format("{}/aggregated.csv", kPinnedFolder));
  SourceFile disaggregated(fmt::format("{}/disaggregated.csv", kPinnedFolder));
  for (const Measurement& one : pinned) {
    const Latencies predicted = one.experiment.simulate(constants);
    // The columns start with id, ttft_ms, tpot_ms and origin.
    (one.experiment.disaggregated() ? disaggregated : aggregated)
        .replace(fmt::format("\n{},", one.row.text("id")), ",pinned,",
                 fmt::format("{:.1f},{:.3f}", predicted.ttft_ms, predicted.tpot_ms));
  }
  aggregated.save();
  disaggregated.save();
}

}  // namespace servecast::fit
