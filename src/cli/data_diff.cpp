#include "study/data_diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "cli/data_tables.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "io/text_file.h"
#include "report/figures.h"
#include "study/value_json.h"

namespace servecast::cli {
namespace {

constexpr const char* kDiffExamples = R"(Examples:
  servecast data diff default new/systems
  servecast data diff old/systems new/systems -c serving.yaml)";

constexpr int kMostOneSidedTables = 12;  // that are listed one by one

std::string diff_json(const study::DataDiff& diff) {
  using config::Value;
  Value tables = Value::list();
  for (const perfdata::TableChange& table : diff.tables)
    tables.items.push_back(study::object_of({{"system", Value::of_text(table.system)},
                                             {"backend", Value::of_text(table.backend)},
                                             {"version", Value::of_text(table.version)},
                                             {"table", Value::of_text(table.table)},
                                             {"same", Value::of_integer(table.same)},
                                             {"added", Value::of_integer(table.added)},
                                             {"removed", Value::of_integer(table.removed)},
                                             {"changed", Value::of_integer(table.changed)},
                                             {"least_ratio", Value::of_number(table.least_ratio)},
                                             {"median_ratio", Value::of_number(table.median_ratio)},
                                             {"most_ratio", Value::of_number(table.most_ratio)}}));
  Value predictions = Value::list();
  for (const study::MovedTime& time : diff.predictions)
    predictions.items.push_back(study::object_of({{"of", Value::of_text(time.of)},
                                                  {"before_ms", Value::of_number(time.before_ms)},
                                                  {"after_ms", Value::of_number(time.after_ms)}}));
  return study::to_json(study::object_of({{"tables", tables}, {"predictions", predictions}})) +
         '\n';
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
