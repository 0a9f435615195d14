#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cli/command.h"
#include "config/load.h"
#include "io/output_folder.h"
#include "study/runs/runner.h"

/// The options that several commands share.
namespace servecast::cli {

/// `-c`, `--server-command`, `--set` and the shorthand flags.
void add_inputs(Command& command, config::Inputs& inputs);

struct Outputs {
  std::optional<std::string> folder;
  bool overwrite = false;
  bool json = false;
  bool html = false;

  /// With a configuration file the command stands in for AISimulate, which always writes a folder.
  std::optional<io::OutputFolder> open_folder(bool has_file) const;
};

/// `--output-dir` and `--overwrite`.
void add_folder(Command& command, Outputs& outputs,
                const std::string& help =
                    "Where to write; with -c the default is "
                    "./aisimulate-output");
/// `--threads` and `--ray`, of a command that makes many runs.
struct Spread {
  int threads = 0;
  std::optional<std::string> ray;

  study::RunnerOptions options(Progress progress) const;
};
void add_spread(Command& command, Spread& spread);

/// `--export-html`.
void add_export_html(Command& command, Outputs& outputs);
/// A line that says where that page is, if it was asked for.
void print_page_path(const Outputs& outputs, const io::OutputFolder& folder);

/// `--format table|json`.
void add_format(Command& command, bool& json);

/// The value of `flag`. They throw a usage error that gives the range.
double number_of(std::string_view flag, const std::string& text, double min, double max);
std::int64_t integer_of(std::string_view flag, const std::string& text, std::int64_t min,
                        std::int64_t max);

}  // namespace servecast::cli
