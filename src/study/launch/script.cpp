#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/yaml.h"
#include "study/launch/fleet.h"
#include "study/launch/targets.h"

namespace servecast::study::launch {
namespace {

constexpr std::string_view kBreak = " \\\n  ";

/// One of a `Process`, whose variables the shell is to fill in.
std::string expanded(const std::string& word) {
  return word.find('$') == std::string::npos ? word : '"' + word + '"';
}

/// The server's command, with a line for each flag.
std::string spread(const Server& server, std::string_view line_break) {
  std::string text;
  for (const std::string& word : server.command()) {
    if (!text.empty()) text += word.starts_with("--") ? line_break : " ";
    text += shell_word(word);
  }
  return text;
}

/// `command` stands for the server's.
std::string invocation(const Process& process, const std::string& command) {
  Words words;
  for (const auto& [name, value] : process.environment)
    words.push_back(name + '=' + expanded(value));
  for (const std::string& word : process.launcher) words.push_back(expanded(word));
  if (process.server) words.push_back(command);
  for (const std::string& word : process.arguments) words.push_back(expanded(word));
  return fmt::to_string(fmt::join(words, " "));
}

std::string config_files(const std::vector<Server>& servers, const Fleet& fleet) {
  if (servers.front().backend != Backend::kTrtllm) return "";
  std::string text = "configs=$(mktemp -d)\n";
  for (const Server& server : servers)
    text += fmt::format("cat >\"$configs/{}.yaml\" <<'END'\n{}END\n", server.name(),
                        config::to_yaml(server.options));
  if (!fleet.router_config.is_null())
    text += fmt::format("cat >\"$configs/router.yaml\" <<END\n{}END\n",
                        config::to_yaml(fleet.router_config));
  return text + '\n';
}

std::string background_line(const Process& process) {
  if (!process.server) return invocation(process, "") + " &\n";
  return fmt::format("CUDA_VISIBLE_DEVICES={} {} &\n", fmt::join(process.gpus, ","),
                     invocation(process, fmt::format("\"${{{}[@]}}\"", process.server->name())));
}

std::string start_processes(const Fleet& fleet) {
  Words lines(fleet.nodes());  // of each node
  for (const Process& process : fleet.processes)
    lines[process.node] += (fleet.nodes() > 1 ? "    " : "") + background_line(process);
  if (fleet.nodes() == 1) return lines.front();
  std::string text = "case \"${1-}\" in\n";
  for (int node = 0; node < fleet.nodes(); ++node)
    text += fmt::format("  {})\n{}    ;;\n", node,
                        lines[node].empty() ? "    exit 0  # mpirun starts it\n" : lines[node]);
  return text + fmt::format(
                    "  *)\n    echo \"give this node's number, 0 to {}\" >&2\n    exit 2\n    ;;\n"
                    "esac\n",
                    fleet.nodes() - 1);
}

}  // namespace

File write_script(const std::vector<Server>& servers, Settings& settings) {
  const Fleet fleet = make_fleet(servers, {.config_folder = "${configs}"}, settings);
  File file{"set -euo pipefail\n\n", "Run it with bash."};
  if (fleet.nodes() > 1) {
    file.usage = fmt::format(
        "On each node, set NODE0 to NODE{} to the nodes' IP addresses and run it with bash and the "
        "node's number. Workers listen on those addresses with no authentication.",
        fleet.nodes() - 1);
    for (int node = 0; node < fleet.nodes(); ++node)
      file.text += fmt::format(": \"${{NODE{0}:?set it to the address of node {0}}}\"\n", node);
    file.text += '\n';
  }
  file.text += config_files(servers, fleet);
  if (fleet.processes.size() == 1 && fleet.nodes() == 1) {
    const std::string command = spread(servers.front(), kBreak) + " \\\n ";
    file.text += "exec " + invocation(fleet.processes.front(), command) + '\n';
    return file;
  }
  for (const Server& server : servers)
    file.text += fmt::format("{}=(\n  {}\n)\n", server.name(), spread(server, "\n  "));
  file.text += "\n# When one program ends, so do the rest.\n";
  file.text += "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n";
  file.text += start_processes(fleet) + "wait -n\n";
  return file;
}

}  // namespace servecast::study::launch
