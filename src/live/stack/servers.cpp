#include "live/stack/servers.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/spelling.h"
#include "live/http/url.h"

namespace servecast::live::stack {
namespace {

constexpr int kUsualWorkerPort = 18081;
constexpr int kUsualEventPort = 20080;
constexpr const char* kWorkersFile = "workers.txt";

/// A worker's place. Rank k adds k to both ports of events.
struct Seat {
  int index;
  int port;
  int event_port = 0;  // 0 without events
  int replay_port = 0;
};

void add_words(Program& program, std::initializer_list<std::string> words) {
  program.words.insert(program.words.end(), words);
}

Program own_program(const Options& options, const char* command) {
  Program program{{std::filesystem::read_symlink("/proc/self/exe"), command}};
  // Arguments are public on a machine, and the environment is not.
  if (!options.router.api_key.empty())
    program.environment["SERVECAST_API_KEY"] = options.router.api_key;
  const auto seconds = [](Duration span) { return fmt::to_string(to_ms(span) / 1000); };
  add_words(program, {"--max-body-mib", fmt::to_string(options.router.max_body_bytes / kMiB),
                      "--client-timeout", seconds(options.router.client_timeout), "--drain-timeout",
                      seconds(options.router.drain_timeout)});
  return program;
}

void add_file_and_settings(Program& program, const config::Inputs& inputs) {
  if (inputs.file) add_words(program, {"-c", *inputs.file});
  for (const std::string& setting : inputs.overrides) add_words(program, {"--set", setting});
}

std::string replicas_setting(int count) {
  return fmt::format("engine.workers.aggregated.parallelism.replicas={}", count);
}

/// One replica, with its own faults. Queues and retries are left to the router in front.
void keep_to_one_replica(Program& program, const config::Scenario& scenario, int index) {
  std::vector<std::string> faults;
  for (const config::Fault& fault : scenario.faults) {
    if (fault.worker != index) continue;
    std::string keys = fmt::format("worker: 0, at_seconds: {:f}", fault.at_seconds);
    for (const auto& [key, value] : {std::pair("slowdown", fault.slowdown),
                                     std::pair("duration_seconds", fault.duration_seconds),
                                     std::pair("down_seconds", fault.down_seconds)})
      if (value) keys += fmt::format(", {}: {:f}", key, *value);
    faults.push_back('{' + keys + '}');
  }
  add_words(program, {"--set", replicas_setting(1), "--set",
                      faults.empty() ? "router={}" : "router={max_retries: 0}"});
  if (!scenario.faults.empty())
    add_words(program, {"--set", fmt::format("faults=[{}]", fmt::join(faults, ", "))});
}

Program stand_in(const Options& options, const Layout& layout, const Seat& seat) {
  Program program = own_program(options, "serve");
  add_words(program, {"--port", std::to_string(seat.port)});
  for (const std::string& line : options.inputs.server_commands)
    add_words(program, {"--server-command", line});
  for (const config::FlagValue& flag : options.inputs.flags)
    add_words(program, {fmt::format("--{}={}", flag.name, flag.text)});
  add_file_and_settings(program, options.inputs);
  if (!layout.is_whole) keep_to_one_replica(program, layout.scenario, seat.index);
  if (options.speedup) add_words(program, {"--speedup", *options.speedup});
  if (options.model_name) add_words(program, {"--served-model-name", *options.model_name});
  if (seat.event_port != 0)
    add_words(program, {"--kv-events", fmt::format("tcp://{0}:{1},tcp://{0}:{2}", kLoopback,
                                                   seat.event_port, seat.replay_port)});
  return program;
}

/// Other braces, as of JSON and `${HOME}`, stay.
std::string filled_in(const std::string& command,
                      const std::map<std::string, std::string>& values) {
  std::string filled;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const std::size_t end = command.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at + 1);
    if (command[at] != '{' || filled.ends_with('$') || end == at + 1 || end == std::string::npos ||
        command[end] != '}') {
      filled += command[at];
      continue;
    }
    const std::string name = command.substr(at + 1, end - at - 1);
    if (!values.contains(name))
      fail_usage("--worker-command has an unknown {{{}}}; --help lists the others",
                 printable(name));
    filled += values.at(name);
    at = end;
  }
  return filled;
}

Program real_worker(const std::string& command, const Layout& layout, const Seat& seat) {
  if (command.find("{port}") == std::string::npos)
    fail_usage("--worker-command needs {{port}}, where each worker is to listen");
  const std::string& gpus = layout.gpus.at(seat.index);
  // By way of a variable, a model's name is one word whatever it holds.
  const std::string filled =
      filled_in(command, {{"model", R"("$SERVECAST_MODEL")"},
                          {"port", std::to_string(seat.port)},
                          {"index", std::to_string(seat.index)},
                          {"gpus", gpus},
                          {"tp", std::to_string(layout.tensor)},
                          {"block_size", std::to_string(layout.block_size)},
                          {"kv_port", std::to_string(seat.event_port)},
                          {"replay_port", std::to_string(seat.replay_port)}});
  return {{"/bin/sh", "-c", filled},
          {{"CUDA_VISIBLE_DEVICES", gpus}, {"SERVECAST_MODEL", layout.scenario.engine.model}}};
}

bool command_has(const Options& options, std::string_view placeholder) {
  return options.worker_command && options.worker_command->find(placeholder) != std::string::npos;
}

bool publishes_events(const Options& options, const Layout& layout) {
  const bool publishes = options.worker_command ? command_has(options, "{kv_port}")
                                                : options.has_kv_events && !layout.is_whole;
  if (options.worker_command && !options.has_kv_events)
    fail_usage(
        "--no-kv-events is for stand-ins; leave {{kv_port}} out of --worker-command instead");
  if (!publishes && command_has(options, "{replay_port}"))
    fail_usage("--worker-command has {{replay_port}}, which needs {{kv_port}}");
  if (!publishes && options.kv_event_port)
    fail_usage("--kv-event-port has no effect, as these workers publish no KV events");
  return publishes;
}

Launch plan_worker(const Options& options, const Layout& layout, const Seat& seat) {
  Part part{Part::Kind::kWorker, fmt::format("worker-{}", seat.index),
            fmt::format("http://{}:{}", kLoopback, seat.port)};
  if (!layout.gpus.empty()) part.gpus = layout.gpus.at(seat.index);
  for (int rank = 0; seat.event_port != 0 && rank < layout.ranks; ++rank) {
    std::string& source =
        part.kv_events.emplace_back(fmt::format("tcp://{}:{}", kLoopback, seat.event_port + rank));
    if (!options.worker_command || command_has(options, "{replay_port}"))
      source += fmt::format(",tcp://{}:{}", kLoopback, seat.replay_port + rank);
  }
  return {part, options.worker_command ? real_worker(*options.worker_command, layout, seat)
                                       : stand_in(options, layout, seat)};
}

void add_routing(Program& program, const Options& options, const Layout& layout) {
  const config::Scenario& scenario = layout.scenario;
  for (const config::FlagValue& given : options.inputs.flags) {
    const auto flag = std::ranges::find(config::flags(), given.name, &config::Flag::name);
    if (given.name == "router") add_words(program, {"--router", given.text});
    // To time prefills, the router must know the engine.
    if (scenario.router.prefill_load_model == config::PrefillLoadModel::kNone) continue;
    if (std::string key(flag->key); key.starts_with("engine.")) {
      if (const std::size_t role = key.find("ROLE"); role != std::string::npos)
        key.replace(role, 4, "aggregated");
      add_words(program, {"--set", key + '=' + given.text});
    }
  }
  add_file_and_settings(program, options.inputs);
  if (!scenario.faults.empty()) add_words(program, {"--set", replicas_setting(layout.workers)});
  if (scenario.given("router.max_retries"))
    add_words(program, {"--retries", std::to_string(scenario.retries.max_retries)});
}

Launch plan_router(const Options& options, const Layout& layout, const StateFolder& folder,
                   std::uint16_t port) {
  const std::string& host = options.router.host;
  Program program = own_program(options, "route");
  add_words(program,
            {"--host", host, "--port", std::to_string(port), "--workers-file",
             folder.path() / kWorkersFile, "--kv-block-size", std::to_string(layout.block_size)});
  add_words(program, {"--max-connections", std::to_string(options.router.max_connections)});
  if (options.record_file) add_words(program, {"--record", *options.record_file});
  if (!layout.is_whole) add_routing(program, options, layout);
  http::Url url{.host = host, .port = port};
  if (host == "0.0.0.0") url.host = kLoopback;
  if (host == "::") url.host = "::1";
  return {{Part::Kind::kRouter, "router", url.text()}, program};
}

}  // namespace

std::vector<Launch> plan_servers(const Options& options, const Layout& layout,
                                 const StateFolder& folder, Ports& ports) {
  const bool publishes = publishes_events(options, layout);
  const auto claim = [&](const char* flag, std::optional<int> given, int usual, int offset,
                         int count) {
    const int first = given.value_or(options.usual_port(usual));
    return ports.claim(flag, first == 0 ? 0 : first + offset, count);
  };
  std::vector<Launch> launches = {plan_router(
      options, layout, folder, ports.claim("--port", options.router.port, 1, options.router.host))};
  std::string workers;
  for (int index = 0; index < layout.workers; ++index) {
    Seat seat{index, claim("--worker-port", options.worker_port, kUsualWorkerPort, index, 1)};
    if (publishes) {
      const int ranks = layout.ranks;
      seat.event_port =
          claim("--kv-event-port", options.kv_event_port, kUsualEventPort, index * ranks, ranks);
      seat.replay_port = claim("--kv-event-port", options.kv_event_port, kUsualEventPort,
                               (layout.workers + index) * ranks, ranks);
    }
    const Part& part = launches.emplace_back(plan_worker(options, layout, seat)).part;
    workers += part.url;
    if (layout.scenario.router.hears_events())
      for (const std::string& source : part.kv_events) workers += ' ' + source;
    workers += '\n';
  }
  folder.write(kWorkersFile, workers);
  return launches;
}

}  // namespace servecast::live::stack
