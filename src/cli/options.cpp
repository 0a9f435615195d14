#include "cli/options.h"

#include <utility>

#include <filesystem>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/suggestions.h"
#include "cli/terminal.h"
#include "config/flags.h"
#include "io/text_file.h"
#include "study/ray/remote.h"

namespace servecast::cli {

void add_inputs(Command& command, config::Inputs& inputs) {
  command.group("Configuration");
  command.option("-c,--config", "FILE", "A YAML file, such as one written for AISimulate",
                 [&](const std::string& path) { inputs.file = path; });
  command.option("--server-command", "COMMAND",
                 "The 'vllm serve ...' or SGLang command that you run; twice for prefill, decode",
                 [&](const std::string& line) { inputs.server_commands.push_back(line); });
  command.option("--set", "PATH=VALUE", "Set any key, last of all; repeatable",
                 [&](const std::string& setting) { inputs.overrides.push_back(setting); });
  command.suggest(key_settings);
  command.group("Shorthand for keys, applied after the file");
  for (const config::Flag& flag : config::flags()) {
    const std::string name = "--" + std::string(flag.name);
    const auto use = [&flag, &inputs](const std::string& text) {
      inputs.flags.push_back({std::string(flag.name), text});
    };
    if (flag.takes == config::Flag::Takes::kNothing) {
      command.flag(name, std::string(flag.help), [use] { use("true"); });
    } else {
      command.option(name, std::string(flag.placeholder), std::string(flag.help), use);
      command.suggest([&flag] { return flag_values(flag.name); });
    }
  }
}

std::optional<io::OutputFolder> Outputs::open_folder(bool has_file) const {
  if (folder) return io::OutputFolder(io::expand_home(*folder), overwrite);
  if (has_file) return io::OutputFolder("aisimulate-output", overwrite);
  if (html) fail_usage("--export-html has nowhere to write; add --output-dir");
  return std::nullopt;
}

void add_folder(Command& command, Outputs& outputs, const std::string& help) {
  command.option("--output-dir", "DIR", help,
                 [&](const std::string& path) { outputs.folder = path; });
  command.flag("--overwrite", "Replace the results in that folder",
               [&] { outputs.overwrite = true; });
}

study::RunnerOptions Spread::options(Progress progress) const {
  return {.progress = std::move(progress),
          .threads = threads,
          .remote = ray ? study::ray_remote(*ray) : study::Remote()};
}

void add_spread(Command& command, Spread& spread) {
  command.group("Where to simulate");
  command.option("--threads", "N", "Runs at a time; by default one for each CPU",
                 [&](const std::string& text) {
                   spread.threads = static_cast<int>(integer_of("--threads", text, 1, 1024));
                 });
  command.option("--ray", "ADDRESS", "On this Ray cluster, in place of the threads",
                 [&](const std::string& address) { spread.ray = address; });
}

void add_export_html(Command& command, Outputs& outputs) {
  command.flag("--export-html", "Also write report.html, a page of charts that opens offline",
               [&] { outputs.html = true; });
}

void print_page_path(const Outputs& outputs, const io::OutputFolder& folder) {
  const std::string page = std::filesystem::path(folder.path()) / "report.html";
  if (outputs.html) print_answer("Open in a browser: " + printable(page) + "\n");
}

void add_format(Command& command, bool& json) {
  command.choice("--format", "FORMAT", "What to print: table (the default) or json",
                 {"table", "json"}, [&](const std::string& format) { json = format == "json"; });
}

double number_of(std::string_view flag, const std::string& text, double min, double max) {
  const std::optional<double> number = config::Value::of_text(text).as_number();
  if (!number || *number < min || *number > max)
    fail_usage("{} takes a number from {:g} to {:g}, not {}", flag, min, max, printable(text));
  return *number;
}

std::int64_t integer_of(std::string_view flag, const std::string& text, std::int64_t min,
                        std::int64_t max) {
  const std::optional<std::int64_t> integer = config::Value::of_text(text).as_integer();
  if (!integer || *integer < min || *integer > max)
    fail_usage("{} takes an integer from {} to {}, not {}", flag, min, max, printable(text));
  return *integer;
}

}  // namespace servecast::cli
