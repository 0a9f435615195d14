#include "study/calibrate/calibrate.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/progress_bar.h"
#include "cli/terminal.h"
#include "io/output_folder.h"
#include "io/text_file.h"
#include "report/terminal_page.h"
#include "study/calibrate/answer.h"
#include "study/save.h"

namespace servecast::cli {
namespace {

constexpr const char* kCalibrateExamples = R"(Examples:
  servecast calibrate -c mine.yaml artifacts/ -o mine.cal
  servecast calibrate --model Qwen/Qwen3-32B --hardware h200 --tp 2 runs.csv -o tp2.cal
  servecast predict -c mine.yaml --calibration mine.cal

The configuration describes the server that was measured. A CSV file has a row for each run, with
isl, osl, concurrency or rate, and the means ttft_ms and tpot_ms.)";

struct CalibrateArguments {
  config::Inputs inputs;
  std::vector<std::string> results;
  std::optional<std::filesystem::path> file;
  Outputs outputs;
  int threads = 0;
};

/// Whatever is replaced must be a calibration, so that a slip cannot cost a measurement.
void check_calibration_target(const std::filesystem::path& file, bool overwrite) {
  std::error_code unreadable;
  const std::string name = printable(file.string());
  const std::filesystem::path folder = file.has_parent_path() ? file.parent_path() : ".";
  if (!file.has_filename() || is_directory(file, unreadable))
    fail_usage("-o takes a file, not the folder {}", name);
  if (::access((folder / ".").c_str(), W_OK | X_OK) != 0) {
    const char* cause = std::strerror(errno);
    fail_usage("cannot write {}: {}; choose another -o", name, cause);
  }
  if (!exists(file, unreadable)) return;
  if (!is_regular_file(file, unreadable))
    fail_usage("-o takes a file; --format json prints the calibration");
  if (file_size(file, unreadable) == 0) return;
  if (!overwrite) fail_usage("{} exists; add --overwrite to replace it", name);
  if (io::read_text_file(file).find("servecast calibration") == std::string::npos)
    fail_usage("{} is not a calibration, so it is not replaced; choose another -o", name);
}

void calibrate(const CalibrateArguments& arguments) {
  const Outputs& outputs = arguments.outputs;
  if (arguments.file) check_calibration_target(*arguments.file, outputs.overwrite);
  std::optional<io::OutputFolder> folder = outputs.open_folder(/*has_file=*/false);
  const study::Calibration calibration = [&] {
    ProgressBar bar;
    return study::calibrate(arguments.inputs, arguments.results, arguments.threads, bar.callback());
  }();
  const std::string json = study::calibration_json(calibration, /*indented=*/true);
  if (folder) {
    folder->append(study::kCalibrationFileName, json);
    if (outputs.html)
      write_document(study::calibration_page(calibration),
                     study::result_file(*folder, "report.html"));
    folder->publish();
  }
  if (arguments.file) io::replace_file(*arguments.file, json);

  if (outputs.json) {
    print_answer(study::calibration_json(calibration, /*indented=*/false));
    return;
  }
  report::TerminalPage page(wants_color());
  study::write_answer(calibration, page);
  print_answer(std::move(page).take());
  std::optional<std::filesystem::path> saved = arguments.file;
  if (!saved && folder) saved = std::filesystem::path(folder->path()) / study::kCalibrationFileName;
  const std::string advice = study::does_harm(calibration)
                                 ? "\nAdd runs before you rely on it. It is saved as "
                                 : "\nApply it with: --calibration ";
  print_answer(saved ? advice + printable(saved->string()) + "\n"
                     : "\nNothing was saved; -o FILE keeps the calibration.\n");
  if (folder) print_page_path(outputs, *folder);
}

}  // namespace

void define_calibrate(Command& command) {
  const auto arguments = std::make_shared<CalibrateArguments>();
  command.examples(kCalibrateExamples);
  command.arguments(
      "RESULTS", "Files or folders: AIPerf, vllm bench serve, InferenceX, Dynamo or CSV", 1,
      1 << 20, [arguments](const std::string& path) { arguments->results.push_back(path); });
  add_inputs(command, arguments->inputs);
  command.group("Results");
  command.option("-o,--output", "FILE", "Where to write the calibration",
                 [arguments](const std::string& path) { arguments->file = io::expand_home(path); });
  add_folder(command, arguments->outputs, "Where to write calibration.json and any report");
  add_export_html(command, arguments->outputs);
  add_format(command, arguments->outputs.json);
  command.option("--threads", "N", "Runs at a time; by default one for each CPU",
                 [arguments](const std::string& text) {
                   arguments->threads = static_cast<int>(integer_of("--threads", text, 1, 1024));
                 });
  command.on_run([arguments] { calibrate(*arguments); });
}

}  // namespace servecast::cli
