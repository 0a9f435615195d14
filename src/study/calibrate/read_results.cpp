#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.h"
#include "base/spelling.h"
#include "io/folder.h"
#include "io/text_file.h"
#include "report/figures.h"
#include "study/calibrate/formats.h"

namespace servecast::study {
namespace {

namespace fs = std::filesystem;

// The first that matches counts.
constexpr std::array kFormats = {&kAiperfRecords, &kAiperfSummary, &kDynamoRecords, &kRequestTable,
                                 &kRunTable};

struct Source {
  std::string path;
  bool was_named = true;  ///< not just found in a folder
  std::string summary{};  ///< AIPerf's, of the same run
};

/// AIPerf describes each run twice; its records say more than its summary.
bool sums_up(const Source& summary, const Source& records) {
  const std::size_t mark = summary.path.rfind("_aiperf.");
  return mark != std::string::npos &&
         records.path.starts_with(summary.path.substr(0, mark) + ".jsonl");
}

std::vector<Source> sources_of(const std::vector<std::string>& paths) {
  std::vector<Source> found;
  const auto add = [&](const fs::path& path, bool was_named) {
    const std::string name = path.lexically_normal();
    if (std::ranges::find(found, name, &Source::path) == found.end())
      found.push_back({name, was_named});
  };
  for (const std::string& written : paths) {
    const fs::path path = io::expand_home(written);
    if (!io::is_folder(path)) {
      add(path, true);
      continue;
    }
    for (const std::string& name : io::files_in(path, /*with_csv=*/true).with_rows)
      add(path / name, false);
  }
  std::vector<Source> kept;
  for (const Source& source : found) {
    if (std::ranges::any_of(found, [&](const Source& other) { return sums_up(source, other); }))
      continue;
    kept.push_back(source);
    for (const Source& other : found)
      if (sums_up(other, source) && other.path.find("_aiperf.json") != std::string::npos)
        kept.back().summary = other.path;
  }
  return kept;
}

bool is_column_name(std::string_view written) {
  const std::string name = folded_name(written);
  constexpr std::array kParts = {"ttft", "tpot", "concurrency", "isl", "osl", "_tokens", "_ts"};
  return name.size() < 32 &&
         std::ranges::any_of(
             kParts, [&](const char* part) { return name.find(part) != std::string::npos; });
}

[[noreturn]] void refuse_columns(const std::string& name, const io::Row& row) {
  std::vector<std::string_view> columns;
  columns.reserve(row.fields.size());
  for (const io::Field& field : row.fields) columns.push_back(field.name);
  fail_run(
      "{} holds no measured latencies; it has {}. Give results of AIPerf, vllm bench serve, "
      "SGLang's bench_serving or InferenceX, a Dynamo trace, or a table with isl, osl, "
      "concurrency, ttft_ms and tpot_ms",
      printable(name), printable(fmt::to_string(fmt::join(columns, ", "))));
}

/// False if the file is of no known format, and may be passed over.
bool read_rows(const Source& source, ResultFile& file, const Progress& progress) {
  const io::Input input{source.path};
  const auto reader = io::open_rows(input, progress, is_column_name);
  const ResultFormat* format = nullptr;
  std::optional<io::WrittenNumbers> numbers;
  std::int64_t skipped = 0;
  for (io::Row row; file.log.requests.size() <= kMaxMeasuredRequests;) {
    try {
      if (!reader->read(row)) break;
      if (!numbers) numbers.emplace(row.separator);
      const Record record(row, *numbers);
      if (format == nullptr) {
        const auto* match =
            std::ranges::find_if(kFormats, [&](auto* one) { return one->matches(record); });
        if (match == kFormats.end() && source.was_named) refuse_columns(file.name, row);
        if (match == kFormats.end()) return false;
        format = *match;
      }
      format->read(record, file);
    } catch (const io::BadRow& bad) {
      if (format == nullptr && !source.was_named) return false;
      if (!file.options.skip_bad_rows)
        fail_run("{}:{}: {}", printable(file.name), row.line, bad.what());
      ++skipped;
    }
  }
  if (skipped > 0) file.caution("skipped " + report::counted(skipped, "bad row"));
  return format != nullptr || source.was_named;
}

/// AIPerf's records do not name their model.
void label_from_summary(const std::string& path, ResultFile& file) try {
  const io::Input input{path};
  const auto reader = io::open_rows(input, ignore_progress, is_column_name);
  io::Row row;
  if (!reader->read(row)) return;
  io::WrittenNumbers numbers(row.separator);
  if (std::string model = aiperf_model(Record(row, numbers)); !model.empty())
    file.log.labels.emplace_back("model", std::move(model));
} catch (const io::BadRow& bad) {
  file.caution(
      fmt::format("its summary cannot be read ({}), so its model is unchecked", bad.what()));
}

void settle_requests(MeasuredRun& run, ResultFile& file) {
  std::vector<MeasuredRequest>& requests = run.requests;
  std::ranges::stable_sort(requests, {}, &MeasuredRequest::arrival_ms);
  if (requests.size() <= kMaxMeasuredRequests) return;
  requests.resize(kMaxMeasuredRequests);
  file.caution(
      fmt::format("only its first {} requests are used", report::grouped(kMaxMeasuredRequests)));
}

/// A column of another name would otherwise go unnoticed.
void caution_of_gaps(const MeasuredRun& run, ResultFile& file) {
  for (const auto& [name, metric] :
       {std::pair("TTFT", &Latency::ttft_ms), std::pair("TPOT", &Latency::tpot_ms)}) {
    const auto is_known = [metric](const MeasuredRequest& one) { return one.latency.*metric > 0; };
    if (run.summary.latency.*metric == 0 && std::ranges::none_of(run.requests, is_known))
      file.caution(fmt::format("a run has no {}, so it is fitted without one", name));
  }
}

void finish(ResultFile& file) {
  if (!file.log.requests.empty()) file.runs.push_back(std::move(file.log));
  if (file.runs.empty())
    fail_run("{} holds no run, and no request that completed", printable(file.name));
  if (file.runs.size() == 1) file.runs.front().place = file.name;
  for (MeasuredRun& run : file.runs) {
    settle_requests(run, file);
    caution_of_gaps(run, file);
  }
  if (file.failed_requests > 0)
    file.caution(
        fmt::format("left out {} that failed", report::counted(file.failed_requests, "request")));
}

void require_few_enough(std::size_t runs) {
  if (runs > kMaxMeasuredRuns)
    fail_run("the results hold over {} runs; a calibration needs only a few", kMaxMeasuredRuns);
}

}  // namespace

void ResultFile::add(MeasuredRun run, const Record& record) {
  run.place = fmt::format("{}:{}", name, record.row().line);
  runs.push_back(std::move(run));
  require_few_enough(runs.size());
}

void ResultFile::caution(std::string_view sentence) {
  if (std::ranges::find(cautions, sentence) == cautions.end()) cautions.emplace_back(sentence);
}

double checked_latency_ms(std::string_view name, long double ms) {
  if (ms < 1e-3 || ms > 86'400e3)
    throw io::BadRow(
        fmt::format("{} comes to {:g} ms, which is no latency; check its value and unit", name,
                    static_cast<double>(ms)));
  return static_cast<double>(ms);
}

std::vector<MeasuredRun> read_results(const std::vector<std::string>& paths,
                                      const ResultOptions& options, model::Remarks& remarks,
                                      const Progress& progress) {
  std::vector<MeasuredRun> runs;
  std::vector<std::string> passed_over;
  for (const Source& source : sources_of(paths)) {
    ResultFile file{source.path, options};
    if (!read_rows(source, file, progress)) {
      passed_over.push_back(fs::path(source.path).filename());
      continue;
    }
    if (!source.summary.empty()) label_from_summary(source.summary, file);
    finish(file);
    for (const std::string& caution : file.cautions)
      remarks.warnings.push_back(fmt::format("{}: {}.", printable(file.name), caution));
    std::ranges::move(file.runs, std::back_inserter(runs));
    require_few_enough(runs.size());
  }
  if (runs.empty())
    fail_run("no file in {} holds measured latencies",
             printable(fmt::to_string(fmt::join(paths, ", "))));
  if (!passed_over.empty())
    remarks.notes.push_back(fmt::format("Passed over {} without latencies: {}.",
                                        report::counted(std::ssize(passed_over), "file"),
                                        printable(fmt::to_string(fmt::join(passed_over, ", ")))));
  return runs;
}

}  // namespace servecast::study
