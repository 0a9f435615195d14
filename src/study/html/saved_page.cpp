#include <filesystem>

#include "base/error.h"
#include "base/spelling.h"
#include "io/text_file.h"
#include "study/calibrate/answer.h"
#include "study/compare/files.h"
#include "study/html/pages.h"
#include "study/saved_run.h"

namespace servecast::study {
namespace {

namespace fs = std::filesystem;
using report::html::Document;

/// The formats of `recommendation.json` and `capacity.json` that their pages can draw.
constexpr int kNewestSearchFormat = 1;

Document search_page(const fs::path& path, Document (*page_of)(const config::Value&)) {
  const config::Value results = read_saved_json(path, kNewestSearchFormat);
  try {
    return page_of(results);
  } catch (const Error& error) {
    fail_usage("{}: {}", printable(path.string()), error.what());
  }
}

}  // namespace

Document saved_page(const std::string& folder, const Progress& progress) {
  const fs::path root = io::expand_home(folder);
  const auto has = [&](const char* name) {
    std::error_code unreadable;
    return fs::is_regular_file(root / name, unreadable);
  };
  if (has("prediction.json")) return saved_run_page(folder, progress);
  if (holds_comparison(folder)) return comparison_page(open_comparison(folder, progress), progress);
  if (has("recommendation.json"))
    return search_page(root / "recommendation.json", recommendation_page);
  if (has("capacity.json")) return search_page(root / "capacity.json", capacity_page);
  if (has(kCalibrationFileName))
    return calibration_page(read_calibration(root / kCalibrationFileName));
  fail_usage(
      "{} holds no results; name the --output-dir of predict, compare, recommend or capacity",
      printable(folder));
}

}  // namespace servecast::study
