#include "study/profile/profile.h"

#include <memory>
#include <utility>

#include "base/spelling.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/progress_bar.h"
#include "cli/terminal.h"
#include "report/terminal_page.h"
#include "study/profile/profile_files.h"

namespace servecast::cli {
namespace {

constexpr int kMaxTraces = 100'000;
constexpr const char* kProfileExamples = R"(Examples:
  servecast profile chat.jsonl
  servecast profile plays/ --model Qwen/Qwen3-32B
  servecast profile plays/ --hints-out hints.json
  servecast profile monday.csv tuesday.csv --format json)";

void profile(const study::ProfileRequest& request, bool json) {
  const study::TraceProfile profile = [&] {
    ProgressBar bar;
    return study::profile_files(request, bar.callback());
  }();
  if (json) {
    for (const std::string& warning : profile.notes.warnings)
      print_message("warning: " + warning + "\n");
    study::write_profile_json(profile, print_answer);
    return;
  }
  report::TerminalPage page(wants_color());
  study::write_profile(profile, page);
  print_answer(std::move(page).take());
  if (request.hints_out) print_message("Hints are in " + printable(*request.hints_out) + "\n");
}

}  // namespace

void define_profile(Command& command) {
  struct Arguments {
    study::ProfileRequest request;
    bool json = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  study::ProfileRequest& request = arguments->request;
  const auto shorthand = [&request](const char* name) {
    return [&request, name](const std::string& text) { request.flags.push_back({name, text}); };
  };
  command.examples(kProfileExamples);
  command.arguments("TRACE", "Files or folders; several are merged by time", 1, kMaxTraces,
                    shorthand("trace"));
  command.group("Reading");
  command.option("--time-unit", "UNIT", "Unit of the trace's times: s, ms, us, ns or days",
                 shorthand("time-unit"));
  command.flag("--skip-bad-rows", "Count rows that cannot be read, and go on",
               [use = shorthand("skip-bad-rows")] { use("true"); });
  command.option("--set", "PATH=VALUE", "Set a key of traffic.source; repeatable",
                 [&](const std::string& setting) { request.overrides.push_back(setting); });
  command.group("Results");
  command.option("--model", "NAME", "Give cache sizes in bytes too, for this model",
                 [&](const std::string& name) { request.model = name; });
  command.option("--kv-block-size", "TOKENS", "The cache's block size (default 16)",
                 [&](const std::string& text) {
                   request.block_size = integer_of("--kv-block-size", text, 1, 1 << 20);
                 });
  command.option("--hints-out", "FILE", "Learn agent hints, and write them here for router.hints",
                 [&](const std::string& path) { request.hints_out = path; });
  add_format(command, arguments->json);
  command.on_run([arguments] { profile(arguments->request, arguments->json); });
}

}  // namespace servecast::cli
