#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>

#include "base/spelling.h"
#include "cli/live/commands.h"
#include "cli/live/server_options.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "io/cell.h"
#include "io/text_file.h"
#include "live/metrics/queries.h"
#include "live/metrics/show.h"

namespace servecast::cli {
namespace {

using live::metrics::Instant;
using live::metrics::Span;

constexpr const char* kMetricsExamples = R"(Examples:
  servecast metrics http://127.0.0.1:9090 --start now-10m
  servecast metrics http://127.0.0.1:9090 --start 2026-01-31T09:00:00Z --end 2026-01-31T10:00:00Z \
    --csv hour.csv --step 60)";

struct MetricsArguments {
  live::metrics::Question question;
  std::optional<std::string> start;
  std::string end = "now";
  std::optional<std::filesystem::path> csv;
  Duration step{};
  bool overwrite = false;
  bool json = false;
};

/// Of `now`, `now-90s`, Unix seconds or ISO 8601.
std::optional<long double> unix_ms_of(std::string_view text, Instant now) {
  const long double now_ms = now.time_since_epoch().count();
  if (text == "now") return now_ms;
  if (constexpr std::string_view kAgo = "now-"; text.starts_with(kAgo)) {
    const std::map<char, double> units_ms = {
        {'s', 1e3}, {'m', 60e3}, {'h', 3600e3}, {'d', 86400e3}};
    if (!units_ms.contains(text.back())) return std::nullopt;
    const auto count = io::as_number(text.substr(kAgo.size(), text.size() - kAgo.size() - 1));
    return count ? std::optional(now_ms - *count * units_ms.at(text.back())) : std::nullopt;
  }
  if (const auto seconds = io::as_number(text)) return *seconds * 1000;
  return io::as_date_ms(text);
}

Instant instant_of(std::string_view flag, std::string_view text, Instant now) {
  constexpr Span kClockSkew = std::chrono::seconds(5);
  const std::optional<long double> ms = unix_ms_of(io::trim(text), now);
  if (!ms || *ms < 0)
    fail_usage("{} takes Unix seconds, a time such as 2026-01-31T09:00:00Z, or now-10m; not {}",
               flag, printable(text));
  if (*ms > (now + kClockSkew).time_since_epoch().count())
    fail_usage("{} {} is in the future; a number is in seconds, and a time without a zone is UTC",
               flag, printable(text));
  return Instant(Span(std::llround(*ms)));
}

void settle_window(MetricsArguments& arguments) {
  live::metrics::Question& question = arguments.question;
  if (!arguments.start) fail_usage("say when the window starts, such as --start now-10m");
  const Instant now = live::metrics::wall_now();
  question.start = instant_of("--start", *arguments.start, now);
  question.end = instant_of("--end", arguments.end, now);
  if (question.end <= question.start) fail_usage("--end must be later than --start");
  const auto step = std::chrono::round<Span>(arguments.step);
  if (!arguments.csv) {
    if (step != Span{} || arguments.overwrite) fail_usage("--step and --overwrite need --csv");
    return;
  }
  const Span length = question.end - question.start;
  const Span usual = std::chrono::ceil<std::chrono::seconds>(length / 1000);
  question.step = step != Span{} ? step : std::max(usual, Span(15'000));
  if (length > *question.step * live::metrics::kMaxRows)
    fail_usage("--step gives more than {} rows; take a longer one", live::metrics::kMaxRows);
}

io::OutputFolder folder_for_csv(const std::filesystem::path& file, bool overwrite) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(file, ignored);
  if (!file.has_filename() || (exists(status) && !is_regular_file(status)))
    fail_usage("--csv takes the name of an ordinary file, such as series.csv");
  if (exists(status) && !overwrite)
    fail_usage("{} exists; choose another file, or add --overwrite", printable(file.string()));
  return {file.has_parent_path() ? file.parent_path() : ".", /*overwrite=*/true};
}

void run_metrics(MetricsArguments& arguments) {
  live::metrics::Question& question = arguments.question;
  settle_window(arguments);
  if (const char* token = std::getenv("SERVECAST_PROMETHEUS_TOKEN"))
    question.prometheus.bearer_token = checked_key("SERVECAST_PROMETHEUS_TOKEN", token);
  std::optional<io::OutputFolder> folder;
  if (arguments.csv) folder.emplace(folder_for_csv(*arguments.csv, arguments.overwrite));

  const live::metrics::Collection collection = live::metrics::collect(question);
  if (folder && arguments.csv) {
    folder->append(arguments.csv->filename().string(), as_csv(collection));
    folder->publish(io::OutputFolder::Earlier::kKept);
  }
  print_answer(arguments.json ? as_json(question, collection)
                              : as_text(question, collection, wants_color()));
}

}  // namespace

void define_metrics(Command& command) {
  const auto arguments = std::make_shared<MetricsArguments>();
  live::metrics::Question& question = arguments->question;
  command.examples(kMetricsExamples);
  command.arguments(
      "PROMETHEUS_URL", "A Prometheus server that scrapes the router, the workers or both", 1, 1,
      [&](const std::string& url) { question.prometheus.url = live::http::Url::parse(url); });
  command.group("Window");
  command.option("--start", "TIME", "Unix seconds, ISO 8601, or such as now-10m",
                 [arguments](const std::string& text) { arguments->start = text; });
  command.option("--end", "TIME", "Likewise (default now)",
                 [arguments](const std::string& text) { arguments->end = text; });
  command.flag("--settle", "Wait for the first scrape after the end, and count up to it",
               [&] { question.settles = true; });
  command.option("--label", "NAME=VALUE", "Only series with this label; repeatable",
                 [&](const std::string& text) {
                   question.matchers += live::metrics::label_matcher(text) + ',';
                 });
  command.group("Results");
  add_format(command, arguments->json);
  command.option("--csv", "FILE", "Also save every figure for each step of the window",
                 [arguments](const std::string& path) { arguments->csv = io::expand_home(path); });
  add_seconds(command, "--step", "Of those rows (default 15, or more to keep to 1,000 rows)",
              arguments->step);
  command.flag("--overwrite", "Replace that file", [arguments] { arguments->overwrite = true; });
  command.on_run([arguments] { run_metrics(*arguments); });
}

}  // namespace servecast::cli
