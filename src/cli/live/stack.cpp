// `up`, `status` and `down`.

#include "live/stack/stack.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/spelling.h"
#include "cli/live/commands.h"
#include "cli/live/server_options.h"
#include "cli/options.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "report/json_report.h"

namespace servecast::cli {
namespace {

using live::stack::Health;
using live::stack::Standing;
using live::stack::StateFolder;

constexpr const char* kUpExamples = R"(Examples:
  servecast up --model Qwen/Qwen3-32B --hardware h200 --replicas 4 --router kv_router
  servecast up --gpus 0-7 --tp 2 --worker-command \
    'vllm serve Qwen/Qwen3-32B --host 127.0.0.1 --port {port} --tensor-parallel-size {tp}'

A worker's command must have {port}. It may have {index}, {gpus}, {tp}, {model}, {block_size},
{kv_port} and {replay_port}.)";

const char* word_for(Health health) {
  return std::array{"ready", "unready", "ended"}.at(static_cast<std::size_t>(health));
}

std::string standings_text(const std::vector<Standing>& standings) {
  std::string text;
  for (const auto& [part, health] : standings) {
    text += fmt::format("{:11} {:8} {:23} pid {}", printable(part.name), word_for(health),
                        printable(part.url), part.process.pid);
    if (!part.gpus.empty()) text += "  GPUs " + printable(part.gpus);
    for (const std::string& source : part.kv_events) text += "  " + printable(source);
    text += '\n';
  }
  return text;
}

std::string standings_json(const std::vector<Standing>& standings) {
  using report::json_string;
  std::vector<std::string> parts;
  for (const auto& [part, health] : standings) {
    std::vector<std::string> sources = part.kv_events;
    for (std::string& source : sources) source = json_string(source);
    parts.push_back(fmt::format(
        R"({{"name":{},"state":"{}","url":{},"pid":{},"gpus":{},"kv_events":[{}],"log":{}}})",
        json_string(part.name), word_for(health), json_string(part.url), part.process.pid,
        part.gpus.empty() ? "null" : json_string(part.gpus), fmt::join(sources, ","),
        json_string(part.process.log)));
  }
  return fmt::format("{{\"parts\":[{}]}}\n", fmt::join(parts, ","));
}

void add_state_dir(Command& command, std::string& path) {
  command.option("--state-dir", "DIR",
                 "Which stack: its record and logs (default ~/.local/state/servecast/stack)",
                 [&](const std::string& text) {
                   if (text.empty()) fail_usage("--state-dir is empty");
                   path = text;
                 });
}

void add_stack_workers(Command& command, live::stack::Options& options) {
  command.group("Workers");
  command.option("--worker-command", "COMMAND", "Start real servers with this shell command",
                 [&](const std::string& text) { options.worker_command = text; });
  command.option("--gpus", "LIST", "Such as 0-7: a worker for each run of --tp of them",
                 [&](const std::string& text) { options.gpus = text; });
  command.option("--speedup", "FACTOR", "Of stand-ins, as in serve", [&](const std::string& text) {
    number_of("--speedup", text, 0.001, 10'000);
    options.speedup = text;
  });
  command.option("--served-model-name", "NAME", "Of stand-ins, as in serve",
                 [&](const std::string& name) { options.model_name = name; });
  command.option("--kv-block-size", "TOKENS", "Of the workers and the router",
                 [&](const std::string& text) {
                   options.inputs.overrides.push_back(
                       fmt::format("engine.workers.aggregated.kv_cache.block_size={}",
                                   integer_of("--kv-block-size", text, 1, 1 << 16)));
                 });
  command.flag("--no-kv-events", "Stand-ins publish none", [&] { options.has_kv_events = false; });
  add_seconds(command, "--ready-timeout", "For the workers to become ready (default 1800)",
              options.ready_timeout);
}

void add_stack_ports(Command& command, live::stack::Options& options) {
  const auto add = [&](const std::string& flag, const char* help, std::optional<int>& port) {
    command.option(flag, "PORT", help, [flag, &port](const std::string& text) {
      port = static_cast<int>(integer_of(flag, text, 0, UINT16_MAX));
    });
  };
  command.group("Other ports, on loopback; with --port 0 they default to free ones");
  add("--worker-port", "The first worker's (default 18081)", options.worker_port);
  add("--kv-event-port", "The first of their KV events (default 20080)", options.kv_event_port);
  add("--prometheus-port", "Default 9090, or any if that is taken", options.prometheus_port);
  add("--grafana-port", "Default 3000, or any if that is taken", options.grafana_port);
}

void run_up(live::stack::Options& options, const std::string& path) {
  if (!options.has_monitoring && (options.prometheus_port || options.grafana_port))
    fail_usage("--prometheus-port and --grafana-port have no effect with --no-monitoring");
  if (options.worker_command && options.model_name)
    fail_usage("--served-model-name is for stand-ins; put it in --worker-command instead");
  options.tell = [](std::string_view line) { print_message(std::string(line) + "\n"); };
  for (const std::string& warning : adopt_api_key(options.inputs.server_commands, options.router))
    options.tell("warning: " + warning);
  options.check = DeferredInterrupt::check;
  StateFolder folder(path);
  const DeferredInterrupt deferred;
  const std::vector<Standing> standings = bring_up(options, folder);
  std::string text = standings.front().part.url + "\n\n" + standings_text(standings);
  text += fmt::format("\nLogs are in {}.\n", printable(folder.path().string()));
  if (standings.back().part.kind == live::stack::Part::Kind::kGrafana)
    text += "Grafana's user is admin, and the password is in grafana-password there.\n";
  print_answer(text);
}

void run_status(const std::string& path, bool json) {
  const StateFolder folder(path);
  const std::vector<Standing> standings = look_at(folder);
  print_answer(json ? standings_json(standings) : standings_text(standings));
  if (standings.empty() || standings.front().part.is_monitoring())
    fail_run("no stack is up in {}", printable(folder.path().string()));
  for (const auto& [part, health] : standings)
    if (health != Health::kReady)
      fail_run("{} is not ready; see {}", printable(part.name), printable(part.process.log));
}

}  // namespace

void define_up(Command& command) {
  const auto options = std::make_shared<live::stack::Options>();
  const auto path = std::make_shared<std::string>();
  command.examples(kUpExamples);
  add_state_dir(command, *path);
  command.flag("--no-monitoring", "Start neither Prometheus nor Grafana",
               [options] { options->has_monitoring = false; });
  command.option("--record", "FILE", "The router writes a trace for predict, as in route",
                 [options](const std::string& file) { options->record_file = file; });
  add_stack_workers(command, *options);
  add_inputs(command, options->inputs);
  add_server_options(command, options->router);
  add_stack_ports(command, *options);
  command.on_run([options, path] { run_up(*options, *path); });
}

void define_status(Command& command) {
  const auto path = std::make_shared<std::string>();
  const auto json = std::make_shared<bool>();
  command.examples("Example:\n  servecast status --format json");
  add_state_dir(command, *path);
  add_format(command, *json);
  command.on_run([path, json] { run_status(*path, *json); });
}

void define_down(Command& command) {
  const auto teardown = std::make_shared<live::stack::Teardown>();
  const auto path = std::make_shared<std::string>();
  command.examples("Example:\n  servecast down --keep-monitoring");
  add_state_dir(command, *path);
  command.flag("--keep-monitoring", "Leave Prometheus and Grafana running, for the next up too",
               [teardown] { teardown->keeps_monitoring = true; });
  command.flag("--clear-metrics", "Delete the series that Prometheus has stored",
               [teardown] { teardown->clears_metrics = true; });
  add_seconds(command, "--timeout", "From SIGTERM to SIGKILL (default 35)", teardown->grace);
  command.on_run([teardown, path] {
    if (teardown->keeps_monitoring && teardown->clears_metrics)
      fail_usage("--clear-metrics must stop Prometheus, so it cannot go with --keep-monitoring");
    StateFolder folder(*path);
    print_answer(take_down(*teardown, folder) ? "Stopped.\n" : "Nothing was running.\n");
  });
}

}  // namespace servecast::cli
