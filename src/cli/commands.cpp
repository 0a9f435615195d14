#include "cli/commands.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <vector>

#include "base/error.h"
#include "cli/command_line.h"
#include "cli/heap.h"
#include "cli/live_commands.h"

namespace servecast::cli {
namespace {

constexpr auto kCommands = std::to_array<Entry>({
    {"predict", "Simulate a deployment under some traffic", define_predict},
    {"recommend", "Search for the best deployment", define_recommend},
    {"capacity", "Find the most load at which a deployment holds its limits", define_capacity},
    {"compare", "Run several configurations on the same traffic", define_compare},
    {"calibrate", "Fit the timing to your own benchmark results", define_calibrate},
    {"collect", "Measure a model's operators on this machine's GPU", define_collect},
    {"report", "Write an HTML page for a saved run, comparison or search", define_report},
    {"deploy", "Print the commands or files that launch a deployment", define_deploy},
    {"profile", "Describe a trace: lengths, rates and reusable prefixes", define_profile},
    {"data", "Show the known models and GPUs; import and audit measured operator tables",
     define_data},
    {"schema", "Print every key of the configuration", define_schema},
    {"completion", "Print a script that completes commands in bash, zsh or fish",
     define_completion},
});

[[noreturn]] void become_live(char** argv) {
  std::error_code ignored;
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("servecast-live");
  ::execv(program.c_str(), argv);
  fail_run("cannot run {}, which belongs beside servecast: {}", program, std::strerror(errno));
}

}  // namespace

void run_program(int argc, char** argv) {
  std::vector<Entry> commands(kCommands.begin(), kCommands.end());
  for (const Entry& entry : kLiveCommands) {
    if (argc > 1 && argv[1] == entry.name) become_live(argv);
    commands.push_back(entry);
  }
  keep_freed_memory();
  run_command_line(argc, argv, commands);
}

}  // namespace servecast::cli
