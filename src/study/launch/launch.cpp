#include "study/launch/launch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "config/field.h"
#include "report/figures.h"
#include "study/launch/benchmark.h"
#include "study/launch/targets.h"
#include "study/traffic.h"
#include "study/value_json.h"

namespace servecast::study {
namespace {

/// `text` as comment lines of about 100 columns; all but the first start with `indent`.
std::string comment(std::string_view text, std::string_view indent = "") {
  constexpr std::size_t kColumns = 100;
  std::string lines;
  std::string line = "#";
  for (const std::string_view word : config::split(text)) {
    if (line.size() + word.size() >= kColumns && line.size() > 1)
      lines += std::exchange(line, fmt::format("#{}", indent)) + '\n';
    line += ' ';
    // A warning may quote a user's text.
    for (const char letter : word) line += letter == '\n' || letter == '\r' ? ' ' : letter;
  }
  return lines + line + '\n';
}

std::string comment_list(std::string_view heading, const std::vector<std::string>& items) {
  if (items.empty()) return "";
  std::string lines = "#\n" + comment(heading);
  for (const std::string& item : items) lines += comment("- " + item, "  ");
  return lines;
}

std::string describe_workers(const report::Setup& setup,
                             const std::vector<launch::Server>& servers) {
  std::vector<std::string> pools;
  for (const launch::Server& server : servers) {
    const std::string noun = servers.size() > 1 ? server.name() + " worker" : "worker";
    pools.push_back(fmt::format("{} of {} x {} ({})", report::counted(server.replicas, noun),
                                server.gpus, printable(server.hardware),
                                setup.roles.at(pools.size()).layout));
  }
  return fmt::format("{} on {}: {}.", setup.model, setup.backend, fmt::join(pools, " and "));
}

/// Whether the engine of `document` would have the same at `key` if that were left open.
bool is_engine_default(config::Document document, const std::string& key) {
  const std::optional<config::Value> written = config::take_path(document.root, key);
  if (!written || written->place.file().empty()) return false;
  try {
    config::Scenario scenario = config::read_scenario(std::move(document));
    model::Remarks unheard;
    const Specs specs = look_up(scenario, unheard);
    size_pools(scenario, specs, 1, unheard);
    const config::Value resolved = config::resolved_document(scenario);
    const config::Value* chosen = resolved.find_path(key);
    return chosen != nullptr && chosen->as_number() == written->as_number();
  } catch (const Error&) {
    return false;  // it need not run on the engine that it is leaving
  }
}

}  // namespace

void forget_engine_defaults(config::Document& document) {
  std::vector<std::string> keys;
  for (const config::Role role : config::roles_of(document.root))
    for (const char* name :
         {"kv_cache.block_size", "kv_cache.capacity.memory_fraction", "scheduler.max_sequences"})
      if (std::string key = config::Worker{.role = role}.key(name);
          is_engine_default(document, key))
        keys.push_back(std::move(key));
  for (const std::string& key : keys) config::take_path(document.root, key);
  if (!keys.empty())
    document.warnings.push_back(fmt::format(
        "These had that engine's defaults, and were chosen again: {}.", fmt::join(keys, ", ")));
}

Launch write_launch(config::Scenario scenario, LaunchTarget target, const Progress& progress) {
  model::Remarks remarks{.warnings = scenario.warnings};
  const Specs specs = look_up(scenario, remarks);
  // An open layout follows from the longest request.
  const auto trace = load_trace(scenario.traffic, std::nullopt, progress, remarks);
  const Plan plan = make_plan(scenario, specs, trace, std::move(remarks));

  launch::Settings settings(scenario);
  const std::vector<launch::Server> servers = launch::make_servers(scenario, plan.pools, settings);
  const launch::Words benchmark =
      launch::benchmark_command(scenario, servers.front().model, trace, settings);
  constexpr std::array kWriters = {launch::write_script, launch::write_compose,
                                   launch::write_dynamo};
  const launch::File file = kWriters.at(static_cast<std::size_t>(target))(servers, settings);

  std::vector<std::string> warnings = plan.setup.warnings;
  launch::append(warnings, settings.cautions());
  std::string text = target == LaunchTarget::kScript ? "#!/usr/bin/env bash\n" : "";
  text += comment(describe_workers(plan.setup, servers)) + comment(file.usage);
  text += comment_list("Warnings:", warnings);
  text += comment_list("Simulated, but not expressed here:", settings.left_out());
  text += "#\n# To measure it under the simulated traffic:\n";
  text += "#   " + launch::shell_line(benchmark) + "\n\n";
  return {text + file.text, settings.taken()};
}

std::string launch_commands(const config::Scenario& scenario, const Plan& plan) {
  if (scenario.engine.mode == config::Mode::kAfd) return "";
  launch::Settings settings(scenario);
  std::vector<std::string> lines;
  for (const launch::Server& server : launch::make_servers(scenario, plan.pools, settings)) {
    std::string line = launch::shell_lines(server.command());
    if (server.backend == Backend::kTrtllm)
      line = fmt::format("echo {0} >trtllm-{1}.yaml &&\n{2} --config trtllm-{1}.yaml",
                         launch::shell_word(to_json(server.options)), server.name(), line);
    lines.push_back(std::move(line));
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace servecast::study
