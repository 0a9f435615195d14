#pragma once

#include <functional>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace servecast::cli {

/// What a command declares its options on, so that only one file has to compile CLI11. Options go
/// under the heading last given to `group`. Each use of an option calls its function, in order.
class Command {
 public:
  using Use = std::function<void(const std::string&)>;

  explicit Command(CLI::App& app) : app_(app) {}

  Command subcommand(const std::string& name, const std::string& help);
  void examples(const std::string& text);
  /// An empty heading hides the options.
  void group(const std::string& heading);

  void flag(const std::string& names, const std::string& help, std::function<void()> use);
  void option(const std::string& names, const std::string& placeholder, const std::string& help,
              const Use& use);
  /// With `list`, one use may give several choices, between commas.
  void choice(const std::string& names, const std::string& placeholder, const std::string& help,
              const std::vector<std::string>& choices, const Use& use, bool list = false);
  /// What follows without a flag: at least `least` words, and at most `most`.
  void arguments(const std::string& name, const std::string& help, int least, int most,
                 const Use& use);
  /// Values that a shell may offer for the option or the arguments declared last.
  void suggest(std::function<std::vector<std::string>()> values);

  void on_run(std::function<void()> run);

 private:
  CLI::App& app_;
};

}  // namespace servecast::cli
