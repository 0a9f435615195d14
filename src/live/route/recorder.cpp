#include "live/route/recorder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <iterator>
#include <random>
#include <tuple>
#include <utility>

#include "base/random.h"
#include "base/spelling.h"

namespace servecast::live::route {
namespace {

constexpr std::size_t kFlushBytes = 64 << 10;

io::Descriptor create_trace(const std::string& path) {
  std::error_code ignored;
  if (const auto status = std::filesystem::status(path, ignored);
      exists(status) && (!is_regular_file(status) || std::filesystem::file_size(path) > 0))
    fail_run("--record: {} exists; name a new file", printable(path));
  io::Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!file.is_open())
    fail_run("--record: cannot write {}: {}", printable(path), std::strerror(errno));
  return file;
}

std::uint64_t random_bits() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

/// To 53 bits, which any reader of JSON keeps.
std::uint64_t as_trace_id(std::uint64_t hash) { return hash >> 11U; }

}  // namespace

Recorder::Recorder(Loop& loop, const std::string& path, Tokens run_length,
                   decltype(Options::log) log)
    : path_(path),
      file_(create_trace(path)),
      run_length_(run_length),
      log_(std::move(log)),
      secret_(random_bits()),
      flusher_(loop, [this] { flush(); }) {}

Recorder::~Recorder() { flush(); }

void Recorder::add(Time arrival, const Inquiry& inquiry, const AnswerReader& answer) {
  const Prompt& prompt = inquiry.prompt;
  const std::optional<Tokens> counted = answer.usage().prompt;
  if (!estimate_ratio_ && !prompt.is_exact && prompt.length > kTraceBlock)
    estimate_ratio_ =
        std::clamp(1.0 * prompt.length / std::max(1, counted.value_or(prompt.length)), 0.25, 4.0);
  const Tokens output = ceil_div(answer.output_tokens(), inquiry.choices);
  ++answers_;
  output_tokens_ += output;
  for (int choice = 0; choice < inquiry.choices; ++choice)
    append(arrival, inquiry, counted, output);
}

// A stream had got no further than its prefill. Of any other answer nothing is known.
void Recorder::add_unanswered(Time arrival, const Inquiry& inquiry) {
  const auto mean = static_cast<Tokens>(output_tokens_ / std::max<std::int64_t>(1, answers_));
  const Tokens output = inquiry.streams ? 1 : std::clamp(mean, 1, inquiry.max_tokens);
  for (int choice = 0; choice < inquiry.choices; ++choice)
    append(arrival, inquiry, std::nullopt, output);
}

void Recorder::append(Time arrival, const Inquiry& inquiry, std::optional<Tokens> counted,
                      Tokens output) {
  if (!file_.is_open()) return;
  const Prompt& prompt = inquiry.prompt;
  const double ratio = prompt.is_exact ? 1 : estimate_ratio_.value_or(1);
  const Tokens length = std::max(1, counted.value_or(static_cast<Tokens>(prompt.length / ratio)));

  if (lines_.empty()) flusher_.after(std::chrono::milliseconds(200));
  fmt::format_to(std::back_inserter(lines_),
                 R"({{"record_version":1,"timestamp":{:.3f},"input_length":{},"output_length":{})",
                 to_ms(arrival), length, output);
  append_ids(prompt, length, ratio);
  append_hints(inquiry);
  lines_ += "}\n";
  if (lines_.size() > kFlushBytes) flush();
}

// An id stands for all of the prompt up to the end of its block.
void Recorder::append_ids(const Prompt& prompt, Tokens length, double ratio) {
  const double runs_per_block = ratio * kTraceBlock / run_length_;
  const Tokens blocks = ceil_div(length, kTraceBlock);
  std::uint64_t chain = secret_;
  std::size_t run = 0;
  lines_ += R"(,"hash_ids":[)";
  for (Tokens block = 1; block <= blocks; ++block) {
    const double end = block == blocks ? HUGE_VAL : block * runs_per_block;
    for (; run < prompt.hashes.size() && run < end; ++run) chain = mix(chain + prompt.hashes[run]);
    chain = mix(chain + secret_);
    fmt::format_to(std::back_inserter(lines_), "{}{}", as_trace_id(mix(chain ^ secret_)),
                   block == blocks ? ']' : ',');
  }
}

void Recorder::append_hints(const Inquiry& inquiry) {
  const auto put = [&](bool is_given, std::string_view name, auto value) {
    if (is_given) fmt::format_to(std::back_inserter(lines_), R"(,"{}":{})", name, value);
  };
  const workload::Tags& tags = inquiry.tags;
  const workload::Hints& hints = tags.hints;
  // As a session_id it would make each turn wait for the last, and so leave its recorded time.
  const std::uint64_t prefix = hints.prefix != 0 ? hints.prefix : inquiry.session;
  put(prefix != 0, "prefix_id", as_trace_id(mix(prefix + secret_)));
  put(hints.total_requests > 0, "total_requests", hints.total_requests);
  put(hints.reuse_budget >= 0, "reuse_budget", hints.reuse_budget);
  put(hints.output_tokens > 0, "expected_osl", hints.output_tokens);
  put(hints.interarrival_ms >= 0, "expected_iat", hints.interarrival_ms);
  put(hints.latency_sensitivity > 0, "latency_sensitivity", hints.latency_sensitivity);
  put(tags.priority.has_value(), "priority", tags.priority.value_or(0));
  put(tags.strict_priority > 0, "strict_priority", tags.strict_priority);
  put(tags.cache_pin > Duration::zero(), "cache_ttl_ms", to_ms(tags.cache_pin));
  if (tags.policy_class.empty()) return;  // else it is one of the configuration's
  simdjson::builder::string_builder name;
  name.escape_and_append_with_quotes(tags.policy_class);
  put(true, "policy_class", name.view().value());
}

void Recorder::flush() {
  for (std::string_view rest = lines_; !rest.empty();) {
    const ssize_t count = ::write(file_.number(), rest.data(), rest.size());
    if (count < 0) {
      log_(fmt::format("warning: recording stops, as {} cannot be written: {}", printable(path_),
                       std::strerror(errno)));
      std::ignore = ::ftruncate(file_.number(), written_);  // to whole lines
      file_ = io::Descriptor();
      break;
    }
    rest.remove_prefix(count);
  }
  written_ += std::ssize(lines_);
  lines_.clear();
}

}  // namespace servecast::live::route
