#include <fmt/base.h>

#include <cstdio>
#include <filesystem>

#include "fit/source_files.h"
#include "fit/tables.h"

namespace servecast::fit {
namespace {

constexpr const char* kUsage = R"(usage: fit_timing FOLDER [--tables PATH] [--write]
       fit_timing --pin

Fits the timing to the measurements in FOLDER, cross-validates it and prints its accuracy.
  --tables instead scores the operator tables at PATH, and their best blend with the fit
  --write  also stores the constants, intervals, tables and pinned predictions in the source tree
  --pin    only renews the pinned predictions
docs/accuracy.md has the method and the format of the measurements.)";

void refit(const std::string& folder, bool write) {
  const std::vector<Measurement> measurements = read_measurements(folder);
  const std::string peer_path = folder + "/aisimulate.csv";
  const Comparisons peer = std::filesystem::exists(peer_path)
                               ? read_predictions(peer_path, measurements)
                               : Comparisons{};
  const Evaluation evaluation = evaluate(measurements);
  const std::string tables = accuracy_tables(evaluation, peer);
  fmt::print("{}", tables);
  if (!write) return;
  write_constants(evaluation.constants);
  write_intervals(evaluation);
  write_accuracy_tables(tables);
  write_pinned_predictions(evaluation.constants);
}

void compare_estimators(const std::string& folder, const std::string& path, bool write) {
  const std::vector<Measurement> measurements = read_measurements(folder);
  const EstimatorScores scores = score_estimators(measurements, perfdata::open_stores({&path, 1}));
  const std::string tables = estimator_tables(scores);
  fmt::print("{}", tables);
  if (write) write_estimator_tables(tables);
}

void run(std::vector<std::string> arguments) {
  const bool write = std::erase(arguments, "--write") > 0;
  const bool has_folder = !arguments.empty() && !arguments.front().starts_with('-');
  if (arguments.size() == 1 && arguments.front() == "--pin") {
    write_pinned_predictions({});
  } else if (has_folder && arguments.size() == 1) {
    refit(arguments.front(), write);
  } else if (has_folder && arguments.size() == 3 && arguments[1] == "--tables") {
    compare_estimators(arguments.front(), arguments.back(), write);
  } else {
    throw Error(Error::Kind::kUsage, kUsage);
  }
}

}  // namespace
}  // namespace servecast::fit

int main(int argc, char** argv) try {
  servecast::fit::run({argv + 1, argv + argc});
} catch (const servecast::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return static_cast<int>(error.kind());
} catch (const std::exception& error) {
  std::fprintf(stderr, "internal error: %s\n", error.what());
  return 1;
}
