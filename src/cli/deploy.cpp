#include <fmt/format.h>

#include <memory>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/progress_bar.h"
#include "cli/terminal.h"
#include "study/launch/launch.h"
#include "study/saved_run.h"

namespace servecast::cli {
namespace {

constexpr const char* kDeployExamples = R"(Examples:
  servecast deploy --model Qwen/Qwen3-32B --hardware h200 --tp 2 --replicas 4 > launch.sh
  servecast deploy out/recommendations/0001.yaml --target compose > compose.yaml
  servecast deploy deployment.yaml --target dynamo | kubectl apply -f -)";

struct DeployArguments {
  config::Inputs inputs;
  std::string source;
  std::string target;
};

/// A target that is an engine selects it, as `--backend` would.
void select_engine(const std::string& engine, config::Document& document) {
  const config::Value* written = document.root.find_path("engine.backend");
  const std::string simulated = written ? lower_case(written->text) : "vllm";
  if (simulated == engine) return;
  document.warnings.push_back(
      fmt::format("The configuration is for {}. To see how {} would do, predict with --backend {}.",
                  printable(simulated), engine, engine));
  study::forget_engine_defaults(document);
  config::Value name = config::Value::of_text(engine);
  name.place = config::Place::named("--target");
  document.root.set_path("engine.backend", std::move(name));
}

void deploy(DeployArguments& arguments) {
  if (!arguments.source.empty()) {
    if (arguments.inputs.file) fail_usage("give one configuration, with or without -c");
    arguments.inputs.file = study::configuration_of(arguments.source);
  }
  config::Document document = config::load_document(arguments.inputs);
  auto target = study::LaunchTarget::kScript;
  if (arguments.target == "compose") {
    target = study::LaunchTarget::kCompose;
  } else if (arguments.target == "dynamo") {
    target = study::LaunchTarget::kDynamo;
  } else if (!arguments.target.empty()) {
    select_engine(arguments.target, document);
  }
  const study::Launch launch = [&] {
    ProgressBar bar;
    return study::write_launch(config::read_scenario(std::move(document)), target, bar.callback());
  }();
  print_answer(launch.file);
}

}  // namespace

void define_deploy(Command& command) {
  const auto arguments = std::make_shared<DeployArguments>();
  command.examples(kDeployExamples);
  command.arguments("CONFIG", "A YAML file, or the folder of a saved run", 0, 1,
                    [arguments](const std::string& path) { arguments->source = path; });
  command.choice("--target", "NAME",
                 "vllm, sglang or trtllm for a script; compose; dynamo. Omitted, the "
                 "configuration's engine",
                 {"vllm", "sglang", "trtllm", "compose", "dynamo"},
                 [arguments](const std::string& name) { arguments->target = name; });
  add_inputs(command, arguments->inputs);
  command.on_run([arguments] { deploy(*arguments); });
}

}  // namespace servecast::cli
