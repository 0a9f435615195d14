#include "model/hub.h"

#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "io/companion.h"
#include "io/text_file.h"

namespace servecast::model {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

bool is_offline() {
  const std::string own = variable("HF_HUB_OFFLINE");
  const std::string value = lower_case(own.empty() ? variable("TRANSFORMERS_OFFLINE") : own);
  return value == "1" || value == "true" || value == "yes" || value == "on";
}

/// As huggingface_hub chooses it.
fs::path cache_folder() {
  constexpr std::array<std::pair<const char*, const char*>, 4> kChoices = {
      {{"HF_HUB_CACHE", ""},
       {"HUGGINGFACE_HUB_CACHE", ""},
       {"HF_HOME", "/hub"},
       {"XDG_CACHE_HOME", "/huggingface/hub"}}};
  for (const auto& [name, below] : kChoices)
    if (const std::string value = variable(name); !value.empty())
      return io::expand_home(value + below);
  return io::expand_home("~/.cache/huggingface/hub");
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::string cached_config(std::string_view id) {
  const std::size_t slash = id.find('/');
  const fs::path folder =
      cache_folder() / fmt::format("models--{}--{}", id.substr(0, slash), id.substr(slash + 1));
  if (!is_file(folder / "refs/main")) return "";
  const std::string ref = io::read_text_file(folder / "refs/main", Error::Kind::kRun);
  const fs::path config = folder / "snapshots" / ref.substr(0, ref.find('\n')) / "config.json";
  return is_file(config) ? config.string() : "";
}

/// The downloader prints one line: the file's path or, with a failing status, the reason.
HubResult download(std::string id) try {
  io::Companion downloader("servecast-hub", std::move(id));
  const std::string line = downloader.read_line().value_or("");
  if (downloader.succeeds() && is_file(line)) return {.config_path = line};
  return {.failure = line.empty() ? "the download was cut short" : printable(line)};
} catch (const Error& error) {
  return {.failure = error.what()};
}

}  // namespace

bool is_hub_id(std::string_view name) {
  const auto is_part = [](std::string_view part) {
    constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyz0123456789._-";
    return !part.empty() && part.size() <= 96 && part.front() != '.' && part.front() != '-' &&
           lower_case(part).find_first_not_of(kAllowed) == std::string::npos;
  };
  const std::size_t slash = name.find('/');
  return slash != std::string_view::npos && is_part(name.substr(0, slash)) &&
         is_part(name.substr(slash + 1));
}

HubResult find_on_hub(std::string_view id) {
  if (std::string path = cached_config(id); !path.empty()) return {.config_path = std::move(path)};
  if (is_offline())
    return {.failure =
                "it is not in the Hugging Face cache, and HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE "
                "is set"};
  return download(std::string(id));
}

}  // namespace servecast::model
