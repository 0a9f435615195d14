#include "study/data_diff.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <memory>

#include "cli/data_tables.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "io/text_file.h"
#include "report/figures.h"
#include "report/json_report.h"

namespace servecast::cli {
namespace {

constexpr const char* kDiffExamples = R"(Examples:
  servecast data diff default new/systems
  servecast data diff old/systems new/systems -c serving.yaml)";

constexpr int kMostOneSidedTables = 12;  // that are listed one by one

std::string diff_json(const study::DataDiff& diff) {
  using report::json_string;
  std::vector<std::string> tables;
  tables.reserve(diff.tables.size());
  for (const perfdata::TableChange& table : diff.tables)
    tables.push_back(fmt::format(
        R"({{"system":{},"backend":{},"version":{},"table":{},"same":{},"added":{},"removed":{},)"
        R"("changed":{},"least_ratio":{},"median_ratio":{},"most_ratio":{}}})",
        json_string(table.system), json_string(table.backend), json_string(table.version),
        json_string(table.table), table.same, table.added, table.removed, table.changed,
        table.least_ratio, table.median_ratio, table.most_ratio));
  std::vector<std::string> predictions;
  predictions.reserve(diff.predictions.size());
  for (const study::MovedTime& time : diff.predictions)
    predictions.push_back(fmt::format(R"({{"of":{},"before_ms":{},"after_ms":{}}})",
                                      json_string(time.of), time.before_ms, time.after_ms));
  return fmt::format("{{\"tables\":[{}],\"predictions\":[{}]}}\n", fmt::join(tables, ","),
                     fmt::join(predictions, ","));
}

std::string diff_text(const study::DataDiff& diff) {
  using report::grouped;
  const auto change = [](double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); };
  std::string text = diff.tables.empty() ? "No row differs.\n" : "Rows\n";
  const auto is_one_sided = [](const perfdata::TableChange& table) {
    return table.same + table.changed == 0 && (table.added == 0 || table.removed == 0);
  };
  const bool sums_up = std::ranges::count_if(diff.tables, is_one_sided) > kMostOneSidedTables;
  std::int64_t only_old = 0;
  std::int64_t only_new = 0;
  for (const perfdata::TableChange& table : diff.tables) {
    if (sums_up && is_one_sided(table)) {
      ++(table.added > 0 ? only_new : only_old);
      continue;
    }
    text +=
        fmt::format("  {} of {} {} on {}\n    {} same, {} added, {} removed, {} changed",
                    table.table, table.backend, table.version, table.system, grouped(table.same),
                    grouped(table.added), grouped(table.removed), grouped(table.changed));
    if (table.changed > 0)
      text += fmt::format(" by a median of {}, from {} to {}", change(table.median_ratio),
                          change(table.least_ratio), change(table.most_ratio));
    text += '\n';
  }
  if (sums_up)
    text +=
        fmt::format("  Tables only in the old: {}, only in the new: {}; --format json lists them\n",
                    grouped(only_old), grouped(only_new));
  if (diff.predictions.empty())
    return text + (diff.tables.empty()
                       ? ""
                       : "\nNone of the usual predictions moves; give -c to try your own.\n");
  text += "\nPredictions\n";
  for (const study::MovedTime& time : diff.predictions)
    text += fmt::format("  {:>9} to {:>9} {:>8}  {}\n", report::time_span(time.before_ms),
                        report::time_span(time.after_ms),
                        change(time.before_ms > 0 ? time.after_ms / time.before_ms : 1), time.of);
  return text;
}

}  // namespace

void define_data_diff(Command& data) {
  struct Arguments {
    std::vector<std::string> paths;
    config::Inputs inputs;
    bool json = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command =
      data.subcommand("diff", "Show how a change of operator tables moves rows and predictions");
  command.examples(kDiffExamples);
  command.arguments(
      "TABLES", "The old and the new: each a tree, a wheel, a store or default", 2, 2,
      [arguments](const std::string& path) { arguments->paths.push_back(io::expand_home(path)); });
  add_format(command, arguments->json);
  add_inputs(command, arguments->inputs);
  command.on_run([arguments] {
    const config::Inputs& inputs = arguments->inputs;
    const bool has_scenario = inputs.file || !inputs.flags.empty() || !inputs.overrides.empty() ||
                              !inputs.server_commands.empty();
    const study::DataDiff diff =
        study::diff_data(arguments->paths.front(), arguments->paths.back(),
                         has_scenario ? std::optional(inputs) : std::nullopt);
    print_answer(arguments->json ? diff_json(diff) : diff_text(diff));
  });
}

}  // namespace servecast::cli
