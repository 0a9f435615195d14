#include "cli/live/commands.h"

#include <map>
#include <vector>

#include "cli/live_commands.h"

namespace servecast::cli {

void run_program(int argc, char** argv) {
  const std::map<std::string_view, void (*)(Command&)> definitions = {
      {"serve", define_serve},     {"route", define_route}, {"observe", define_observe},
      {"metrics", define_metrics}, {"up", define_up},       {"status", define_status},
      {"down", define_down},
  };
  std::vector<Entry> commands(kLiveCommands.begin(), kLiveCommands.end());
  for (Entry& entry : commands) entry.define = definitions.at(entry.name);
  run_command_line(argc, argv, commands);
}

}  // namespace servecast::cli
