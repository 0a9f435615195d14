#include "report/html/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "io/rows.h"
#include "report/html/telemetry_lines.h"
#include "report/html/timeline.h"

namespace servecast::report::html {
namespace {

constexpr std::size_t kFewestBins = 40;
constexpr std::size_t kMostBins = 160;

/// Rates over fewer than some fifty requests are mostly noise.
Bins bins_for(std::size_t requests, double start_ms, double end_ms) {
  const std::size_t count = std::clamp(requests / 50, kFewestBins, kMostBins);
  return {
      .start_ms = start_ms, .width_ms = std::max(end_ms - start_ms, 1.0) / count, .count = count};
}

auto adder(Charts::Stream stream) {
  return stream == Charts::Stream::kSamples ? add_sample : add_lifecycle_event;
}

void write_quantiles(const Quantiles& quantiles, JsonStream& json) {
  json.open('{');
  json.key("percent").open('[');
  for (const int mark : quantile_marks()) write_rounded(json.item(), mark / 10.0);
  json.close(']');
  for (const auto& [name, values] : quantiles) {
    json.key(name).open('[');
    for (const double value : values) write_rounded(json.item(), value);
    json.close(']');
  }
  json.close('}');
}

}  // namespace

Charts::Phase::Phase(std::span<const Request> requests, double start_ms, double end_ms)
    : series(bins_for(requests.size(), start_ms, end_ms)),
      quantiles(add_request_lines(requests, series)) {}

Charts::Charts(Requests requests)
    : requests_(std::move(requests)),
      warmup_(requests_.warmup, 0, requests_.barrier_ms),
      measured_(requests_.measured, requests_.barrier_ms, requests_.end_ms) {}

Sink Charts::sink(Stream stream) {
  return [this, add = adder(stream), pending = std::string()](std::string_view text) mutable {
    pending += text;
    std::string_view rest = pending;
    for (auto end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
      add(rest.substr(0, end), warmup_.series, measured_.series);
      rest.remove_prefix(end + 1);
    }
    pending.erase(0, pending.size() - rest.size());
  };
}

void Charts::read(Stream stream, const std::string& path, double rows, const Progress& progress) {
  const io::Input input{path};
  const std::unique_ptr<io::RowReader> reader = io::open_rows(input, progress);
  Series warmup = warmup_.series;
  Series measured = measured_.series;
  io::Row row;
  std::int64_t found = 0;
  try {
    for (auto line = reader->read_text(row); !line.empty(); line = reader->read_text(row)) {
      adder(stream)(line, warmup, measured);
      ++found;
    }
  } catch (const io::BadRow& bad) {
    fail_run("{}:{}: {}", printable(path), row.line, bad.what());
  }
  if (found != rows) fail_run("{} has {} rows of {}", printable(path), found, rows);
  warmup_.series = std::move(warmup);
  measured_.series = std::move(measured);
}

double Charts::sample_interval_ms(std::int64_t ranks) const {
  const std::int64_t samples = std::clamp<std::int64_t>(16'000 / ranks, kMostBins, 2'000);
  return std::max(requests_.end_ms / samples, 0.01);
}

std::string Charts::phases_json(std::size_t most_requests) const {
  std::string text;
  const Sink append = [&](std::string_view piece) { text += piece; };
  JsonStream json(append);
  const std::size_t of_warmup = std::min(requests_.warmup.size(), most_requests / 5);
  json.open('[');
  write("profile", measured_, requests_.measured, most_requests - of_warmup, json);
  write("warmup", warmup_, requests_.warmup, of_warmup, json);
  json.close(']');
  json.flush();
  return text;
}

void Charts::write(std::string_view name, const Phase& phase, std::span<const Request> requests,
                   std::size_t most_requests, JsonStream& json) const {
  if (requests.empty()) return;
  const Bins& bins = phase.series.bins();
  json.item().open('{');
  json.key("name").text(name);
  json.key("requests").integer(std::ssize(requests));
  json.key("bins").integer(bins.count);
  json.key("bin_ms").real(bins.width_ms);
  if (requests_.cutoff_ms && &phase == &measured_)
    json.key("cutoff_ms").real(*requests_.cutoff_ms - bins.start_ms);
  phase.series.write(json.key("lines"));
  write_quantiles(phase.quantiles, json.key("quantiles"));
  write_timeline(requests_, requests, bins.start_ms, most_requests, json.key("timeline"));
  json.close('}');
}

std::string run_json(const Run& run) {
  return fmt::format(R"({{"name":{},"summary":{},"configuration":{},"phases":{}}})",
                     json_string(run.name), run.summary, json_string(run.configuration),
                     run.phases);
}

}  // namespace servecast::report::html
