#include "live/observe/observe.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>

#include "base/spelling.h"
#include "cli/live/commands.h"
#include "cli/live/server_options.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "io/text_file.h"

namespace servecast::cli {
namespace {

constexpr const char* kObserveExamples = R"(Examples:
  servecast observe tcp://127.0.0.1:5557,tcp://127.0.0.1:5558 --metrics http://127.0.0.1:8000
  servecast observe 127.0.0.1:20080 127.0.0.1:20081 -v -d 60 -o events.jsonl
  servecast observe --test-live http://127.0.0.1:8000)";

struct ObserveArguments {
  live::observe::Options options;
  Duration duration{};
  std::optional<std::string> log;
  bool overwrite = false;
  bool json = false;
  std::optional<std::string> model;
  std::optional<std::string> api_key;
};

class EventLog {
 public:
  EventLog(std::string path, bool overwrite) : path_(std::move(path)) {
    if (!overwrite && std::filesystem::is_regular_file(path_))
      fail_usage("{} exists; choose another file, or add --overwrite", printable(path_));
    file_.open(path_, std::ios::app);
    check();
  }

  /// At once, for whoever follows the file. An earlier log stays until the first call.
  void write(std::string_view line) {
    if (written_ == 0) cut_to_written();
    file_ << line << std::flush;
    check();
    written_ += line.size();
  }

 private:
  void cut_to_written() const {
    std::error_code no_regular_file;
    std::filesystem::resize_file(path_, written_, no_regular_file);
  }

  void check() {
    if (file_) return;
    const char* cause = std::strerror(errno);
    if (file_.is_open()) {
      file_.close();
      cut_to_written();
    }
    fail_run("cannot write {}: {}", printable(path_), cause);
  }

  std::string path_;
  std::ofstream file_;
  std::uintmax_t written_ = 0;
};

void settle_test(ObserveArguments& arguments) {
  std::optional<live::observe::CacheTestOptions>& test = arguments.options.test;
  if (!test) {
    if (arguments.model || arguments.api_key) fail_usage("--model and --api-key need --test-live");
    return;
  }
  test->model = arguments.model;
  if (const char* key = std::getenv("SERVECAST_API_KEY"))
    test->api_key = checked_key("SERVECAST_API_KEY", key);
  if (arguments.api_key) test->api_key = checked_key("--api-key", *arguments.api_key);
}

void run_observe(ObserveArguments& arguments) {
  live::observe::Options& options = arguments.options;
  if (options.sources.empty() && options.metrics.empty() && !options.test)
    fail_usage("name an endpoint of KV events, such as tcp://127.0.0.1:5557");
  settle_test(arguments);
  if (arguments.duration != Duration{}) options.duration = arguments.duration;
  options.show = arguments.json ? print_message : print_answer;
  options.warn = print_message;
  std::optional<EventLog> log;
  if (arguments.log) {
    EventLog& file = log.emplace(io::expand_home(*arguments.log), arguments.overwrite);
    options.log = [&file](std::string_view line) { file.write(line); };
  }

  const live::observe::Findings findings = live::observe::observe(options);
  print_answer(arguments.json ? summary_json(findings)
                              : "\n" + summary_text(findings, wants_color()));
  for (const live::observe::Followed& followed : findings.endpoints)
    if (!followed.has_connected)
      fail_run("nothing publishes KV events at {}; check the server's --kv-events-config",
               printable(followed.endpoint));
  if (log) log->write("");  // so that an earlier log goes, even if no event came
  if (findings.test && !findings.test->passed()) fail_run("the cache test failed");
}

}  // namespace

void define_observe(Command& command) {
  const auto arguments = std::make_shared<ObserveArguments>();
  live::observe::Options& options = arguments->options;
  command.examples(kObserveExamples);
  command.arguments("ENDPOINT", "Where a rank publishes; after a comma, where it replays", 0, 4096,
                    [&](const std::string& text) {
                      options.sources.push_back(live::events::parse_source(text));
                    });
  command.group("What to watch");
  command.option(
      "-m,--metrics", "URL", "A server's metrics, for its hit rate; repeatable",
      [&](const std::string& url) { options.metrics.push_back(live::http::Url::parse(url)); });
  add_seconds(command, "-w,--window", "What the efficiency covers (default 30)", options.window);
  add_seconds(command, "-d,--duration", "Stop after so long; by default at Ctrl-C",
              arguments->duration);
  command.group("Results");
  command.flag("-v,--verbose", "Print a line for each block", [&] { options.shows_blocks = true; });
  command.option("-o,--output", "FILE", "Log each batch of events as a line of JSON",
                 [arguments](const std::string& path) { arguments->log = path; });
  command.flag("--overwrite", "Replace that file", [arguments] { arguments->overwrite = true; });
  add_format(command, arguments->json);
  command.group("Cache test");
  command.option("--test-live", "URL",
                 "Send this API unique and repeated prompts, and check what hits",
                 [&](const std::string& url) { options.test = {live::http::Url::parse(url)}; });
  command.option("--model", "NAME", "By default the first that it lists",
                 [arguments](const std::string& name) { arguments->model = name; });
  command.option("--api-key", "KEY", "Its bearer token; or SERVECAST_API_KEY",
                 [arguments](const std::string& key) { arguments->api_key = key; });
  command.on_run([arguments] { run_observe(*arguments); });
}

}  // namespace servecast::cli
