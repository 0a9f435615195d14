// A prediction trie as the JSON that NeMo Agent Toolkit writes and reads.

#include <fmt/chrono.h>

#include <charconv>
#include <ctime>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "io/output_folder.h"
#include "io/text_file.h"
#include "study/hints/trie.h"

namespace servecast::study {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
/// An ordered object is searched from its start, and copies its members, recursively, as it grows.
using ReadJson = nlohmann::json;
using Prediction = PredictionTrie::Prediction;
using Statistics = PredictionTrie::Statistics;

constexpr const char* kVersion = "1.0";
constexpr const char* kRemedy = "`servecast profile TRACE --hints-out FILE` writes one";

Json json_of(const Statistics& of) {
  return {{"sample_count", of.sample_count},
          {"mean", of.mean},
          {"p50", of.p50},
          {"p90", of.p90},
          {"p95", of.p95}};
}

Json json_of(const Prediction& of) {
  return {{"remaining_calls", json_of(of.remaining_calls)},
          {"interarrival_ms", json_of(of.interarrival_ms)},
          {"output_tokens", json_of(of.output_tokens)},
          {"latency_sensitivity", of.latency_sensitivity ? Json(*of.latency_sensitivity) : Json()}};
}

Json json_of(const PredictionTrie& node) {
  Json by_index = Json::object();
  for (const auto& [index, prediction] : node.by_call_index)
    by_index[std::to_string(index)] = json_of(prediction);
  Json children = Json::object();
  for (const PredictionTrie& child : node.children) children[child.name] = json_of(child);
  return {{"name", node.name},
          {"predictions_by_call_index", std::move(by_index)},
          {"predictions_any_index", node.any_index ? json_of(*node.any_index) : Json()},
          {"children", std::move(children)}};
}

/// A value of a file, with the way to it for messages. One that is absent is null.
struct Place {
  const ReadJson& json;
  const std::string& file;
  std::string keys{};

  [[noreturn]] void refuse(std::string_view expected) const {
    fail_usage("{} is not a prediction trie: {} must be {}; {}", printable(file),
               keys.empty() ? "it" : printable(keys), expected, kRemedy);
  }
  const ReadJson& object() const {
    if (!json.is_object()) refuse("an object");
    return json;
  }
  Place operator[](const std::string& key) const {
    static const ReadJson absent;
    return {object().contains(key) ? json[key] : absent, file,
            keys.empty() ? key : keys + '.' + key};
  }
  double amount(double most) const {
    if (!json.is_number() || json.get<double>() < 0 || json.get<double>() > most)
      refuse(fmt::format("a number from 0 to {:g}", most));
    return json.get<double>();
  }
};

Statistics read_statistics(const Place& at, double most) {
  return {static_cast<std::int64_t>(at["sample_count"].amount(1e15)), at["mean"].amount(most),
          at["p50"].amount(most), at["p90"].amount(most), at["p95"].amount(most)};
}

Prediction read_prediction(const Place& at) {
  const Place sensitivity = at["latency_sensitivity"];
  return {read_statistics(at["remaining_calls"], 2e9),
          read_statistics(at["interarrival_ms"], kMaxRunMs),
          read_statistics(at["output_tokens"], kMaxRequestTokens),
          sensitivity.json.is_null() ? std::nullopt
                                     : std::optional(static_cast<int>(sensitivity.amount(1e9)))};
}

/// No path is longer than two names, so nothing below `levels` is read.
PredictionTrie read_node(const Place& at, std::string name, int levels) {
  PredictionTrie node{std::move(name)};
  if (const Place any = at["predictions_any_index"]; !any.json.is_null())
    node.any_index = read_prediction(any);
  if (const Place indexed = at["predictions_by_call_index"]; !indexed.json.is_null()) {
    for (const auto& member : indexed.object().items()) {
      const std::string& key = member.key();
      std::int32_t index = 0;
      if (std::from_chars(key.data(), key.data() + key.size(), index).ptr !=
          key.data() + key.size())
        indexed.refuse("keyed by whole numbers");
      node.by_call_index[index] = read_prediction(indexed[key]);
    }
  }
  if (const Place children = at["children"]; levels > 0 && !children.json.is_null())
    for (const auto& member : children.object().items())
      node.children.push_back(read_node(children[member.key()], member.key(), levels - 1));
  return node;
}

}  // namespace

void check_trie_destination(const std::string& path) {
  std::error_code unreadable;
  if (!fs::path(path).has_filename() || fs::is_directory(path, unreadable))
    fail_usage("--hints-out takes the name of a file, such as hints.json");
  if (!fs::exists(path, unreadable)) return;
  try {
    if (fs::is_regular_file(path, unreadable) && !read_trie(path).name.empty()) return;
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::kUsage) throw;
  }
  fail_usage("--hints-out: {} exists and is no prediction trie, so it is not replaced",
             printable(path));
}

void write_trie(const PredictionTrie& root, const std::string& workflow, const std::string& path) {
  const Json document = {
      {"version", kVersion},
      {"generated_at", fmt::format("{:%FT%T}+00:00", fmt::gmtime(std::time(nullptr)))},
      {"workflow_name", workflow},
      {"root", json_of(root)}};
  io::replace_file(path, document.dump(1, ' ', false, Json::error_handler_t::replace) + '\n');
}

PredictionTrie read_trie(const std::string& path) {
  ReadJson document;
  try {
    document = ReadJson::parse(io::read_text_file(path));
  } catch (const ReadJson::exception& error) {
    const std::string_view cause = error.what();
    fail_usage("{} is not a prediction trie: {}; {}", printable(path),
               printable(cause.substr(cause.find("] ") + 2)), kRemedy);
  }
  const Place top{document, path};
  if (const Place version = top["version"]; version.json != kVersion)
    version.refuse(fmt::format(R"("{}", the one that this release reads)", kVersion));
  PredictionTrie root = read_node(top["root"], "root", 2);
  if (!root.any_index && root.by_call_index.empty() && !root.knows_agents())
    top["root"].refuse("a node with predictions");
  return root;
}

}  // namespace servecast::study
