#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace servecast::fuzz {

struct Part {
  std::string name;
  std::string_view content;
};

/// An input as named parts. Each starts with a line such as `-- run.yaml --`; what comes before the
/// first is a comment.
class Bundle {
 public:
  explicit Bundle(std::string_view input);

  const std::vector<Part>& parts() const { return parts_; }
  std::optional<std::string_view> find(std::string_view name) const;
  /// The lines of all parts of that name.
  std::vector<std::string> lines(std::string_view name) const;

 private:
  std::vector<Part> parts_;
};

/// While it lives, the working directory holds a file for each part and nothing else. The process
/// has no home, caches or programs of the user's from then on.
class Unpacked {
 public:
  /// Throws an `Error` if a part with settings might name a file elsewhere.
  explicit Unpacked(const Bundle& bundle);
  Unpacked(const Unpacked&) = delete;
  Unpacked& operator=(const Unpacked&) = delete;
  ~Unpacked();

 private:
  const Bundle& bundle_;
};

}  // namespace servecast::fuzz
