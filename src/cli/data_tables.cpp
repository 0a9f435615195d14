#include "cli/data_tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "io/companion.h"
#include "io/text_file.h"
#include "model/catalogue.h"
#include "perfdata/database.h"
#include "report/figures.h"
#include "report/json_report.h"

namespace servecast::cli {
namespace {

constexpr int kMostTrees = 100;

constexpr const char* kImportExamples = R"(Examples:
  servecast data import aisimulate-*.whl
  servecast data import systems --output mine.store)";
constexpr const char* kSourcesExamples = R"(Examples:
  servecast data sources --hardware b200 --backend vllm --table gemm)";
constexpr const char* kAuditExamples = R"(Examples:
  servecast data audit systems --write
  servecast data audit systems --format json)";

std::string path_json(std::string_view path) { return report::json_string(io::expand_home(path)); }

struct SourcesArguments {
  perfdata::Selection selection{.backend = "vllm"};
  std::string table;
  std::vector<std::string> paths;
  bool rows = false;
  bool json = false;
};

/// In JSON Lines, as they are looked up.
void print_rows(const perfdata::Table& table) {
  for (const std::string_view key : table.keys()) {
    std::string start;
    const std::vector<std::string_view> values = perfdata::fields_of(key);
    for (std::size_t i = 0; i < std::min(values.size(), table.key_names.size()); ++i) {
      const bool is_number =
          !values[i].empty() && values[i].find_first_not_of("0123456789") == std::string::npos;
      start += fmt::format("\"{}\":{},", table.key_names[i],
                           is_number ? std::string(values[i]) : report::json_string(values[i]));
    }
    std::string lines;
    for (const perfdata::Row& row : table.rows(key)) {
      lines += "{" + start;
      for (std::size_t i = 0; i < table.axis_names.size(); ++i)
        lines += fmt::format("\"{}\":{},", table.axis_names[i], row.at.at(i));
      const perfdata::Source& source = table.sources[row.source];
      lines +=
          fmt::format("\"latency\":{},\"backend\":{},\"version\":{}}}\n", row.ms,
                      report::json_string(source.backend), report::json_string(source.version));
    }
    print_answer(lines);
  }
}

void print_sources(const perfdata::Database& database, const perfdata::Table& table, bool json) {
  std::vector<std::int64_t> keys(table.sources.size());
  for (const std::string_view key : table.keys())
    for (const perfdata::Row& row : table.rows(key)) ++keys[row.source];
  constexpr std::string_view kRow = "  {:<16}{:<9}{:<16}{:>9}\n";
  std::vector<std::string> lines;
  for (const perfdata::Source& source : table.sources) {
    const std::int64_t count = keys[lines.size()];
    lines.push_back(json ? fmt::format(R"({{"kind":"{}","backend":{},"version":{},"keys":{}}})",
                                       source.kind_name(), report::json_string(source.backend),
                                       report::json_string(source.version), count)
                         : fmt::format(kRow, source.kind_name(), source.backend, source.version,
                                       report::grouped(count)));
  }
  if (json) {
    print_answer(fmt::format("[{}]\n", fmt::join(lines, ",")));
  } else if (lines.empty()) {
    print_answer(fmt::format("No source has {} for {}.\n", table.name, database.describe()));
  } else {
    print_answer(fmt::format(
        "{} for {}; the first source with a key supplies it\n{}{}", table.name, database.describe(),
        fmt::format(kRow, "Kind", "Backend", "Version", "Keys"), fmt::join(lines, "")));
  }
}

void list_sources(SourcesArguments arguments) {
  perfdata::Selection& selection = arguments.selection;
  if (selection.system.empty() || arguments.table.empty())
    fail_usage(
        "data sources needs --hardware and --table, such as --hardware h200_sxm --table gemm");
  if (const std::optional<model::Gpu> gpu = model::find_gpu(selection.system))
    selection.system = gpu->name;
  std::string& name = arguments.table;
  if (name.ends_with(".parquet")) name.erase(name.rfind('.'));
  if (!name.ends_with("_perf")) name += "_perf";

  const perfdata::Database database(perfdata::open_stores(arguments.paths), selection);
  if (!database.has_tables())
    fail_run("there are no operator tables for {} ({}); add them with `servecast data import`",
             database.describe(), database.describe_stores());
  std::vector<std::string> warnings;
  const perfdata::Table table = database.table(name, warnings);
  for (const std::string& warning : warnings)
    print_message("servecast: warning: " + warning + "\n");
  if (arguments.rows) {
    print_rows(table);
  } else {
    print_sources(database, table, arguments.json);
  }
}

}  // namespace

void define_data_import(Command& data) {
  struct Arguments {
    std::vector<std::string> trees;
    std::optional<std::string> store;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command =
      data.subcommand("import", "Turn measured operator tables into the store that timing reads");
  command.examples(kImportExamples);
  command.arguments(
      "SYSTEMS_DIR", "A tree of tables or a wheel that holds one; of several, the first wins", 1,
      kMostTrees,
      [arguments](const std::string& path) { arguments->trees.push_back(path_json(path)); });
  command.option("--output", "FILE",
                 "Write the store here, for systems_paths, and leave the default one",
                 [arguments](const std::string& path) { arguments->store = path; });
  command.on_run([arguments] {
    io::become_python_part(
        "data",
        {"import",
         fmt::format(R"({{"trees":[{}],"store":{}}})", fmt::join(arguments->trees, ","),
                     path_json(arguments->store.value_or(perfdata::default_store_path())))});
  });
}

void define_data_sources(Command& data) {
  const auto arguments = std::make_shared<SourcesArguments>();
  perfdata::Selection& selection = arguments->selection;
  const auto into = [](std::string& member) {
    return [&member](const std::string& text) { member = text; };
  };
  Command command =
      data.subcommand("sources", "List where an operator table's rows come from, in order");
  command.examples(kSourcesExamples);
  command.option("--hardware", "GPU", "The system, such as h200_sxm", into(selection.system));
  command.option("--backend", "NAME", "vllm (the default), sglang, trtllm or torch",
                 [&selection](const std::string& text) { selection.backend = lower_case(text); });
  command.option("--backend-version", "VERSION",
                 "A release, or current (the default), previous or next", into(selection.version));
  command.option("--table", "NAME", "Such as gemm or moe", into(arguments->table));
  command.option(
      "--systems-path", "PATH", "A tree or a store, in place of the imported one; may be repeated",
      [arguments](const std::string& path) { arguments->paths.push_back(io::expand_home(path)); });
  command.flag("--no-reuse", "As enable_shared_layer: false",
               [&selection] { selection.reuse = false; });
  command.flag("--strict", "As strict_provenance: true", [&selection] { selection.strict = true; });
  command.flag("--rows", "Print the merged rows instead, as JSON Lines",
               [arguments] { arguments->rows = true; });
  add_format(command, arguments->json);
  command.on_run([arguments] { list_sources(*arguments); });
}

void define_data_audit(Command& data) {
  struct Arguments {
    std::string tree;
    std::string manifest;
    bool write = false;
    bool json = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command =
      data.subcommand("audit", "Check a tree of operator tables; a hard anomaly exits 1");
  command.examples(kAuditExamples);
  command.arguments("DIR", "A tree, a folder within one, or a wheel", 1, 1,
                    [arguments](const std::string& path) { arguments->tree = path; });
  command.flag("--write", "Save a manifest, against which later audits find drift",
               [arguments] { arguments->write = true; });
  command.option("--manifest", "FILE", "Where that is; the default is DIR/audit_manifest.json",
                 [arguments](const std::string& path) { arguments->manifest = path; });
  add_format(command, arguments->json);
  command.on_run([arguments] {
    io::become_python_part(
        "data", {"audit", fmt::format(R"({{"tree":{},"manifest":{},"write":{},"json":{}}})",
                                      path_json(arguments->tree), path_json(arguments->manifest),
                                      arguments->write, arguments->json)});
  });
}

}  // namespace servecast::cli
