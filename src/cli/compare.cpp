#include <filesystem>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/progress_bar.h"
#include "cli/suggestions.h"
#include "cli/terminal.h"
#include "io/text_file.h"
#include "report/terminal_page.h"
#include "study/compare/answer.h"
#include "study/compare/compare.h"
#include "study/compare/files.h"
#include "study/html/pages.h"
#include "study/save.h"

namespace servecast::cli {
namespace {

constexpr const char* kCompareExamples = R"(Examples:
  servecast compare a.yaml b.yaml
  servecast compare --model Qwen/Qwen3-32B --hardware h200 --trace chat.jsonl --vary tp=1,2,4
  servecast compare -c agent.yaml --vary host-cache=0,256GiB,1TiB --output-dir offload)";

struct CompareArguments {
  study::CompareInputs inputs;
  Outputs outputs;
  std::string format = "table";
  Spread spread;
};

/// `--overwrite` would remove the results that are being compared.
void refuse_to_replace_a_source(const CompareArguments& arguments) {
  namespace fs = std::filesystem;
  std::vector<std::string> names = {arguments.inputs.common.file.value_or("")};
  for (const study::CompareSource& source : arguments.inputs.sources) names.push_back(source.name);
  const fs::path folder = io::expand_home(arguments.outputs.folder.value_or(""));
  std::error_code missing;
  for (const std::string& name : names)
    for (const fs::path& replaced : {folder, folder / "resolved.yaml"})
      if (!folder.empty() && fs::equivalent(io::expand_home(name), replaced, missing))
        fail_usage("--output-dir would replace {}, which is being compared; name another folder",
                   printable(name));
}

void compare(const CompareArguments& arguments) {
  refuse_to_replace_a_source(arguments);
  std::optional<io::OutputFolder> folder = arguments.outputs.open_folder(/*has_file=*/false);
  const study::Comparison comparison = [&] {
    ProgressBar bar;
    return study::compare(arguments.inputs, arguments.spread.options(bar.callback()));
  }();
  if (folder && arguments.outputs.html) {
    ProgressBar bar;
    write_document(study::comparison_page(comparison, bar.callback()),
                   study::result_file(*folder, "report.html"));
  }
  if (folder) study::save(comparison, *folder);

  if (arguments.format == "json") {
    print_answer(study::comparison_json(comparison, /*indented=*/false));
  } else if (arguments.format == "csv") {
    for (const std::string& warning : comparison.warnings)
      print_message("warning: " + warning + "\n");
    print_answer(study::comparison_csv(comparison));
  } else {
    report::TerminalPage page(wants_color());
    study::write_answer(comparison, page);
    print_answer(std::move(page).take());
    if (folder) print_answer("\nSaved the comparison in: " + printable(folder->path()) + "\n");
    if (folder) print_page_path(arguments.outputs, *folder);
  }
}

}  // namespace

void define_compare(Command& command) {
  const auto arguments = std::make_shared<CompareArguments>();
  command.examples(kCompareExamples);
  command.arguments(
      "CONFIG", "YAML files or saved runs; the first is the baseline", 0, 1 << 20,
      [arguments](const std::string& path) { arguments->inputs.sources.push_back({path}); });
  command.option("--vary", "KEY=A,B,C", "Run each value of a flag or key; repeatable",
                 [arguments](const std::string& text) { arguments->inputs.vary.push_back(text); });
  command.suggest(flag_and_key_settings);
  add_inputs(command, arguments->inputs.common);
  add_spread(command, arguments->spread);
  command.group("Results");
  add_folder(command, arguments->outputs, "Where to write comparison.json and comparison.csv");
  add_export_html(command, arguments->outputs);
  command.choice("--format", "FORMAT", "What to print: table (the default), json or csv",
                 {"table", "json", "csv"},
                 [arguments](const std::string& format) { arguments->format = format; });
  command.on_run([arguments] { compare(*arguments); });
}

}  // namespace servecast::cli
