#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// The commands of servecast as functions. They write and print nothing, and any number may run at
/// once. Where the command would fail, they throw `Failure`.
#pragma GCC visibility push(default)
namespace servecast {

/// What to simulate, in the words of the command line. Later members override earlier ones.
struct Config {
  std::string file{};  ///< the path of a YAML file
  std::string yaml{};  ///< in place of `file`: YAML or JSON
  /// Shorthand flags, without their dashes: `{{"model", "Qwen/Qwen3-32B"}, {"tp", "2"}}`.
  std::vector<std::pair<std::string, std::string>> flags{};
  std::vector<std::string> set{};  ///< each `PATH=VALUE`, as for `--set`
};

/// The sides of a comparison.
struct Variants {
  std::vector<std::string> files{};  ///< YAML files or saved runs
  std::vector<std::string> vary{};   ///< each `KEY=A,B,C`, as for `--vary`
};

struct Options {
  /// The most runs at a time; 0 for one on each CPU. One prediction is one run.
  int threads = 0;
  /// Called every few milliseconds on the caller's thread, with the share done if that is known
  /// and else 0. What it throws stops the work and reaches the caller.
  std::function<void(double share_done)> progress{};
};

struct Result {
  std::string text;  ///< what the command prints
  std::string json;  ///< the summary of a prediction; of the others, their JSON file
  /// False if no deployment of `recommend`, or no load of `capacity`, holds. `text` says why.
  bool is_feasible = true;

  /// The number at a JSON pointer into `json`, such as `/p99_ttft_ms`; nothing if there is none.
  /// Each call parses `json`.
  std::optional<double> number(const std::string& pointer) const;
};

/// Has the command's message.
class Failure : public std::runtime_error {
 public:
  Failure(const std::string& message, int status) : std::runtime_error(message), status_(status) {}
  /// The command's exit status: 1 for a run that fails, 2 for bad configuration, 3 for memory.
  int status() const { return status_; }

 private:
  int status_;
};

Result predict(const Config& config, const Options& options = {});
Result recommend(const Config& config, const Options& options = {});
Result capacity(const Config& config, const Options& options = {});

/// `common` applies to every variant.
Result compare(const Config& common, const Variants& variants, const Options& options = {});

/// Such as `0.1.0`.
std::string_view version();

}  // namespace servecast
#pragma GCC visibility pop
