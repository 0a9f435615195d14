#include "live/route/addresses.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <utility>

#include "base/spelling.h"
#include "io/text_file.h"

namespace servecast::live::route {
namespace {

constexpr std::size_t kMaxWorkers = 4096;
constexpr std::size_t kMaxRanksOfWorker = 256;

void read_worker_line(const std::string& line, std::vector<WorkerAddress>& workers) {
  std::istringstream words(line.substr(0, line.find('#')));
  std::string word;
  if (!(words >> word)) return;
  std::vector<events::Source> sources;
  WorkerAddress& worker = add_worker(workers, parse_worker_url(word));
  while (words >> word) sources.push_back(events::parse_source(word));
  if (sources.size() > kMaxRanksOfWorker)
    fail_usage("a worker has at most {} ranks", kMaxRanksOfWorker);
  if (!sources.empty()) worker.sources = std::move(sources);
}

}  // namespace

http::Url parse_worker_url(std::string_view text) {
  http::Url url = http::Url::parse(text);
  // Any word is a host's name, so a stray one would become a worker.
  if (text.find(':') == std::string_view::npos)
    fail_usage("{} is not a worker's URL; write one like http://127.0.0.1:8001", printable(text));
  if (url.path.ends_with("/v1")) url.path.resize(url.path.size() - 3);
  return url;
}

WorkerAddress& add_worker(std::vector<WorkerAddress>& workers, http::Url url) {
  const auto known = std::ranges::find_if(workers, [&](const WorkerAddress& worker) {
    return worker.url.port == url.port && worker.url.host == url.host &&
           worker.url.path == url.path;
  });
  if (known != workers.end()) return *known;
  if (workers.size() == kMaxWorkers) fail_usage("a router takes at most {} workers", kMaxWorkers);
  return workers.emplace_back(WorkerAddress{std::move(url)});
}

std::vector<WorkerAddress> read_workers_file(const std::string& path) {
  // Reading a pipe again would hold up every stream.
  if (std::error_code ignored; std::filesystem::is_other(path, ignored))
    fail_usage("{} is read every second, so it must be an ordinary file", printable(path));
  std::string text = io::read_text_file(path);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::istringstream lines(text);
  std::vector<WorkerAddress> workers;
  int number = 1;
  try {
    for (std::string line; std::getline(lines, line); ++number) read_worker_line(line, workers);
  } catch (const Error& error) {
    fail_usage("{}:{}: {}", printable(path), number, error.what());
  }
  return workers;
}

}  // namespace servecast::live::route
