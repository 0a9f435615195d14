#include <filesystem>
#include <memory>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/progress_bar.h"
#include "cli/terminal.h"
#include "io/text_file.h"
#include "report/terminal_page.h"
#include "study/html/pages.h"
#include "study/save.h"
#include "study/saved_run.h"

namespace servecast::cli {
namespace {

constexpr const char* kReportExamples = R"(Examples:
  servecast predict -c deployment.yaml --output-dir run && servecast report run
  servecast report their-run --output-dir mine)";

struct ReportArguments {
  std::string results;
  Outputs outputs;
};

void write_page(const ReportArguments& arguments) {
  if (!study::is_folder(arguments.results))
    fail_usage(
        "{} is not a folder; name the --output-dir of predict, compare, recommend or capacity",
        printable(arguments.results));
  io::OutputFolder folder(io::expand_home(arguments.outputs.folder.value_or(arguments.results)),
                          /*overwrite=*/true);
  const std::filesystem::path path = std::filesystem::path(folder.path()) / "report.html";
  // It may show what can no longer be repeated.
  if (std::error_code unreadable; !arguments.outputs.overwrite && exists(path, unreadable))
    fail_usage("{} exists; add --overwrite to replace it", printable(path.string()));

  const report::html::Document document = [&] {
    ProgressBar bar;
    return study::saved_page(arguments.results, bar.callback());
  }();
  report::html::write_document(document, study::result_file(folder, "report.html"));
  folder.publish(io::OutputFolder::Earlier::kKept);

  report::TerminalPage page(wants_color());
  for (const std::string& omission : document.omissions)
    page.entry("Left out", omission, report::Page::Style::kAlert);
  print_answer("Wrote " + printable(path.string()) + "\n" + std::move(page).take());
}

}  // namespace

void define_report(Command& command) {
  const auto arguments = std::make_shared<ReportArguments>();
  command.examples(kReportExamples);
  command.arguments("RUN", "The output folder of predict, compare, recommend or capacity", 1, 1,
                    [arguments](const std::string& path) { arguments->results = path; });
  command.option("--output-dir", "DIR", "Where to write report.html; by default in RUN",
                 [arguments](const std::string& path) { arguments->outputs.folder = path; });
  command.flag("--overwrite", "Replace that file if it exists",
               [arguments] { arguments->outputs.overwrite = true; });
  command.on_run([arguments] { write_page(*arguments); });
}

}  // namespace servecast::cli
