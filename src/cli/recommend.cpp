#include "study/search/recommend.h"

#include <filesystem>
#include <memory>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/progress_bar.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "report/json_report.h"
#include "report/terminal_page.h"
#include "study/search/answer.h"
#include "study/search/results.h"
#include "study/search/target_names.h"

namespace servecast::cli {
namespace {

constexpr const char* kRecommendExamples = R"(Examples:
  servecast recommend --model Qwen/Qwen3-32B --hardware h200 --trace chat.jsonl --slo 'p99_ttft<2s'
  servecast recommend --model Qwen/Qwen3-32B --hardware h100,h200 --isl 4000 --osl 500 --rate 20 \
      --slo 'p99_tpot<30ms' --gpu-price h100=2.5 --gpu-price h200=3.5
  servecast recommend -c search.yaml --output-dir found)";

struct RecommendArguments {
  config::Inputs inputs;
  Outputs outputs;
  Spread spread;
};

study::Recommendation search(const RecommendArguments& arguments) {
  ProgressBar bar;
  std::optional<DeferredInterrupt> interrupt;
  const Progress progress = [&, draw = bar.callback()](std::string_view stage, double share) {
    // Until a trace is read there is nothing to keep, and its pipe may never let the check come.
    if (!interrupt && stage != "reading") interrupt.emplace();
    DeferredInterrupt::check();
    draw(stage, share);
  };
  return study::recommend(arguments.inputs, arguments.spread.options(progress));
}

void print_table(const study::Recommendation& recommendation, const std::string& folder) {
  report::TerminalPage page(wants_color());
  study::write_answer(recommendation, page);
  std::string text = std::move(page).take();
  if (!recommendation.launch_commands.empty())
    text += "\nTo start each worker (`servecast deploy` writes the whole fleet):\n" +
            recommendation.launch_commands + "\n";
  if (!folder.empty())
    text += "\nSaved full result to: " +
            printable((std::filesystem::path(folder) / "recommendation.json").string()) + "\n";
  print_answer(text);
}

/// It writes and prints what it found, and only then throws if that is not a whole answer.
void recommend(const RecommendArguments& arguments) {
  std::optional<io::OutputFolder> folder =
      arguments.outputs.open_folder(arguments.inputs.file.has_value());
  const study::Recommendation recommendation = search(arguments);
  if (folder) study::save(recommendation, *folder, arguments.outputs.html);
  const std::string path = folder ? folder->path() : "";
  if (!arguments.outputs.json) {
    print_table(recommendation, path);
    if (folder) print_page_path(arguments.outputs, *folder);
  } else if (!recommendation.selected.empty()) {
    for (const std::string& warning : study::warnings(recommendation))
      print_message("warning: " + warning + "\n");
    print_answer(study::ranking_json(recommendation, path));
  }
  if (recommendation.interrupted) DeferredInterrupt::fail();
  if (recommendation.lacked_memory)
    throw Error(Error::Kind::kResources, "this machine lacked the memory for some candidates");
  if (!recommendation.selected.empty()) return;
  if (!arguments.outputs.json && is_on_one_screen()) fail_run("there is nothing to recommend");
  fail_run("{}", study::why_nothing(recommendation));
}

void add_goal(Command& command, config::Inputs& inputs) {
  command.group("Search; a flag above may also list choices, as in --tp 2,4");
  command.option("--target", "NAME",
                 "min_gpus, min_cost, throughput_per_gpu, pareto and more; --slo implies one",
                 [&](const std::string& name) {
                   inputs.overrides.push_back("optimization.target=" + report::json_string(name));
                 });
  command.suggest(study::search::target_names);
  command.option("--max-gpus", "N", "Most GPUs in all", [&](const std::string& text) {
    inputs.overrides.push_back("optimization.constraints.max_candidate_gpus=" +
                               std::to_string(integer_of("--max-gpus", text, 1, 100'000)));
  });
}

}  // namespace

void define_recommend(Command& command) {
  const auto arguments = std::make_shared<RecommendArguments>();
  command.examples(kRecommendExamples);
  add_inputs(command, arguments->inputs);
  add_goal(command, arguments->inputs);
  add_spread(command, arguments->spread);
  command.group("Results");
  add_folder(command, arguments->outputs);
  add_export_html(command, arguments->outputs);
  add_format(command, arguments->outputs.json);
  command.group("For scripts written for AISimulate");
  command.choice("--stack", "NAME", "engine or dynamo; both search alike", {"engine", "dynamo"},
                 [](const std::string&) {});
  command.group("");
  command.option("--output", "NAME", "", [](const std::string&) {
    fail_usage("--output plug-ins are not supported; `servecast deploy` writes launch files");
  });
  command.on_run([arguments] { recommend(*arguments); });
}

}  // namespace servecast::cli
