#include "fuzz/bundle.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "config/field.h"

namespace servecast::fuzz {
namespace {

namespace fs = std::filesystem;

/// Empty unless `line` starts a part.
std::string_view name_in(std::string_view line) {
  constexpr std::size_t kLongest = 64;
  if (line.size() < 7 || line.size() > kLongest || !line.starts_with("-- ") ||
      !line.ends_with(" --"))
    return "";
  const std::string_view name = line.substr(3, line.size() - 6);
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
  };
  return std::ranges::all_of(name, is_plain) && !name.starts_with('.') ? name : "";
}

/// A slash that follows no name, as in `/dev` and `../a`, or one that is written as an escape.
bool may_lead_out(std::string_view text) {
  for (std::size_t at = text.find('/'); at != std::string_view::npos; at = text.find('/', at + 1))
    if (at == 0 || std::isalnum(static_cast<unsigned char>(text[at - 1])) == 0) return true;
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  return has("\\") && (has("2f") || has("2F"));
}

class Scratch {
 public:
  Scratch() : root_(fs::temp_directory_path() / "servecast-fuzz-XXXXXX") {
    ensure(::mkdtemp(root_.data()) != nullptr, "a temporary folder can be made");
    fs::create_directory(folder());
    for (const char* name : {"HOME", "PATH", "HF_HUB_CACHE", "SERVECAST_DATA"})
      ::setenv(name, root_.c_str(), 1);
    ::setenv("HF_HUB_OFFLINE", "1", 1);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(root_, ignored);
  }

  /// One level down, so that `..` is ours too.
  std::string folder() const { return root_ + "/files"; }

 private:
  std::string root_;
};

}  // namespace

Bundle::Bundle(std::string_view input) {
  for (std::size_t start = 0; start < input.size();) {
    const std::size_t end = std::min(input.find('\n', start), input.size());
    const std::size_t next = std::min(end + 1, input.size());
    if (const std::string_view name = name_in(input.substr(start, end - start)); !name.empty()) {
      if (!parts_.empty()) parts_.back().content.remove_suffix(input.size() - start);
      parts_.push_back({std::string(name), input.substr(next)});
    }
    start = next;
  }
}

std::optional<std::string_view> Bundle::find(std::string_view name) const {
  const auto part = std::ranges::find(parts_, name, &Part::name);
  return part == parts_.end() ? std::nullopt : std::optional(part->content);
}

std::vector<std::string> Bundle::lines(std::string_view name) const {
  std::vector<std::string> lines;
  for (const Part& part : parts_)
    if (part.name == name)
      for (const std::string_view line : config::split(part.content, '\n'))
        if (!line.empty()) lines.emplace_back(line);
  return lines;
}

Unpacked::Unpacked(const Bundle& bundle) : bundle_(bundle) {
  for (const auto& [name, content] : bundle.parts())
    if (!name.starts_with("trace") && !name.ends_with(".store") && may_lead_out(content))
      fail_usage("{} might name a file outside the fuzzer's folder", name);
  static const Scratch scratch;
  fs::current_path(scratch.folder());
  for (const auto& [name, content] : bundle.parts()) std::ofstream(name) << content;
}

Unpacked::~Unpacked() {
  for (const Part& part : bundle_.parts()) ::unlink(part.name.c_str());
}

}  // namespace servecast::fuzz
