#include <memory>
#include <string>
#include <vector>

#include "cli/live/commands.h"
#include "cli/live/server_options.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "config/server/read_command.h"
#include "live/serve/stand_in.h"
#include "study/runs/planner.h"

namespace servecast::cli {
namespace {

constexpr const char* kServeExamples = R"(Examples:
  servecast serve --model Qwen/Qwen3-32B --hardware h200
  servecast serve --model Qwen/Qwen3-32B --hardware h200 --port 0 --kv-events tcp://127.0.0.1:5557
  servecast serve -c deployment.yaml --speedup 10

It prints its URL. An OpenAI client's base_url is that URL and /v1.)";

struct ServeArguments {
  config::Inputs inputs;
  live::http::ServerOptions server;
  live::serve::StandInOptions stand_in;
  std::optional<std::string> topic;
  bool connects = false;
};

void print_remarks(const config::Scenario& scenario, const report::Setup& setup) {
  for (const std::string& note : setup.notes) print_message("note: " + note + "\n");
  if (scenario.given("traffic") || scenario.given("evaluation") || scenario.given("sla"))
    print_message(
        "note: The load is what clients send. The traffic section gives only the length of answers "
        "and the size of a worker, and no limit is evaluated.\n");
  if (scenario.given("execution"))
    print_message("note: The execution section limits simulations, and not this server.\n");
  for (const std::string& warning : setup.warnings) print_message("warning: " + warning + "\n");
}

/// Without a name of its own, it answers to those of `--server-command` and to the model's.
void name_model(ServeArguments& arguments, const std::string& typed, const std::string& listed,
                std::vector<std::string>& warnings) {
  live::serve::StandInOptions& options = arguments.stand_in;
  if (options.model_name) return;
  options.other_names =
      config::values_in_commands(arguments.inputs.server_commands, "--served-model-name", warnings);
  options.other_names.insert(options.other_names.end(), {listed, typed});
  options.model_name = options.other_names.front();
}

void run_serve(ServeArguments& arguments) {
  if (auto& events = arguments.stand_in.kv_events) {
    events->topic = arguments.topic.value_or("");
    events->connects = arguments.connects;
  } else if (arguments.topic || arguments.connects) {
    fail_usage("--kv-events-topic and --kv-events-connect need --kv-events");
  }
  config::Scenario scenario = config::load_scenario(arguments.inputs);
  const std::string typed_model = scenario.engine.model;
  study::Plan plan = study::Planner().plan(scenario);
  name_model(arguments, typed_model, scenario.engine.model, plan.setup.warnings);
  for (const std::string& warning :
       adopt_api_key(arguments.inputs.server_commands, arguments.server))
    plan.setup.warnings.push_back(warning);

  live::Loop loop;
  live::http::Server server(loop, arguments.server);
  const live::serve::StandIn stand_in(loop, server, scenario, plan, arguments.stand_in);
  server.run([&] {
    std::string lines = server.url() + "\n";
    for (const live::events::Source& source : stand_in.kv_sources())
      lines += "kv-events " + source.text() + "\n";
    print_answer(lines);
    print_remarks(scenario, plan.setup);
  });
}

}  // namespace

void define_serve(Command& command) {
  const auto arguments = std::make_shared<ServeArguments>();
  live::serve::StandInOptions& options = arguments->stand_in;
  command.examples(kServeExamples);
  add_inputs(command, arguments->inputs);
  add_server_options(command, arguments->server);
  command.option("--speedup", "FACTOR", "Run so many times faster than predicted (default 1)",
                 [&](const std::string& text) {
                   options.speedup = number_of("--speedup", text, 0.001, 10'000);
                 });
  command.option("--served-model-name", "NAME", "What clients call the model (default --model)",
                 [&](const std::string& name) { options.model_name = name; });
  command.group("KV events");
  command.option(
      "--kv-events", "ENDPOINT",
      "Publish them here, as tcp://127.0.0.1:5557; after a comma, where to replay them",
      [&](const std::string& text) { options.kv_events = {live::events::parse_source(text)}; });
  command.option("--kv-events-topic", "TOPIC", "Their first frame (default empty)",
                 [arguments](const std::string& topic) { arguments->topic = topic; });
  command.flag("--kv-events-connect", "Connect to a subscriber at that endpoint, as llm-d expects",
               [arguments] { arguments->connects = true; });
  command.on_run([arguments] { run_serve(*arguments); });
}

}  // namespace servecast::cli
