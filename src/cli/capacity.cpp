#include "study/capacity/capacity.h"

#include <filesystem>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/progress_bar.h"
#include "cli/terminal.h"
#include "report/terminal_page.h"

namespace servecast::cli {
namespace {

constexpr const char* kCapacityExamples = R"(Examples:
  servecast capacity --model Qwen/Qwen3-32B --hardware h200 --tp 2 --isl 2000 --slo 'p99_ttft<1s'
  servecast capacity -c deployment.yaml --trace chat.jsonl --slo 'p99_ttft<2s')";

struct CapacityArguments {
  config::Inputs inputs;
  Outputs outputs;
  Spread spread;
};

/// If no load holds it writes and prints its results, then throws.
void capacity(const CapacityArguments& arguments) {
  std::optional<io::OutputFolder> folder = arguments.outputs.open_folder(/*has_file=*/false);
  const study::Capacity found = [&] {
    ProgressBar bar;
    return study::find_capacity(arguments.inputs, arguments.spread.options(bar.callback()));
  }();
  if (folder) study::save(found, *folder, arguments.outputs.html);
  if (arguments.outputs.json) {
    print_answer(study::capacity_json(found, /*indented=*/false));
  } else {
    report::TerminalPage page(wants_color());
    study::write_answer(found, page);
    print_answer(std::move(page).take());
    if (folder) {
      const std::string path = std::filesystem::path(folder->path()) / "capacity.json";
      print_answer("\nSaved the curve to: " + printable(path) + "\n");
      print_page_path(arguments.outputs, *folder);
    }
  }
  if (!found.highest) fail_run("{}", study::verdict(found));
}

}  // namespace

void define_capacity(Command& command) {
  const auto arguments = std::make_shared<CapacityArguments>();
  command.examples(kCapacityExamples);
  add_inputs(command, arguments->inputs);
  add_spread(command, arguments->spread);
  command.group("Results");
  add_folder(command, arguments->outputs, "Where to write capacity.json and resolved.yaml");
  add_export_html(command, arguments->outputs);
  add_format(command, arguments->outputs.json);
  command.on_run([arguments] { capacity(*arguments); });
}

}  // namespace servecast::cli
