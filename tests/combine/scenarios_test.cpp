#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "combine/draw.h"
#include "combine/files.h"
#include "combine/invariants.h"
#include "combine/keys.h"
#include "config/yaml.h"
#include "support/seeds.h"

namespace servecast::combine {
namespace {

std::string replay_of(std::uint64_t seed) {
  return fmt::format("SERVECAST_FIRST_SEED={} SERVECAST_SCENARIOS=1", seed);
}

/// While it lives, a crash names the seed, and so does a run that takes too much CPU time.
class Watchdog {
 public:
  explicit Watchdog(std::uint64_t seed) {
    last_words() = fmt::format("crashed or hung: {}\n", replay_of(seed));
    for (const int signal : kSignals) std::signal(signal, report);
    set_timer(60);
  }
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() {
    set_timer(0);
    for (const int signal : kSignals) std::signal(signal, SIG_DFL);
  }

 private:
  static constexpr std::array kSignals = {SIGVTALRM, SIGSEGV, SIGFPE, SIGABRT, SIGILL};

  static std::string& last_words() {
    static std::string words;
    return words;
  }
  static void set_timer(int seconds) {
    const itimerval timer{.it_value = {.tv_sec = seconds}};
    setitimer(ITIMER_VIRTUAL, &timer, nullptr);
  }
  static void report(int signal) {
    _exit(write(STDERR_FILENO, last_words().data(), last_words().size()) > 0 ? 128 + signal : 1);
  }
};

/// The entry of refusals.yaml that `message` falls under; empty if there is none.
std::string judged_reason(const Value& refusals, const std::string& message) {
  for (const Value& kind : refusals.items)
    for (const Value& phrase : kind.items)
      if (message.find(phrase.text) != std::string::npos) return kind.key + ": " + phrase.text;
  return "";
}

std::string saved(const Value& document, std::uint64_t seed) {
  const std::string path = std::filesystem::absolute(fmt::format("seed-{}.yaml", seed));
  std::ofstream(path) << config::to_yaml(document);
  return path;
}

TEST(EverythingCombines, EveryKeyCanBeDrawn) {
  for (const Key* key : leaf_keys()) {
    if (key->field->support == Field::Support::kNotYet || key->path.starts_with("optimiz"))
      continue;
    EXPECT_GE(key->values.size(), 2) << "draws.yaml needs values for " << key->path;
    EXPECT_GT(key->odds.value_or(1), 0) << key->path;
  }
}

TEST(EverythingCombines, AScenarioHoldsTheInvariantsOrIsRefusedForAReason) {
  enter_folder_of_files();
  const Value refusals = read_test_data("refusals.yaml");
  const auto [first, count] = testing::chosen_seeds(300);
  std::map<std::string, std::uint64_t> tally;
  for (std::uint64_t seed = first; seed < first + count && tally["FAULT"] < 200; ++seed) {
    const Watchdog watchdog(seed);
    Value document;
    try {
      document = draw_scenario(seed);
      if (count == 1) fmt::print("# {}\n{}", saved(document, seed), config::to_yaml(document));
      const Ending ending = check_scenario(document, seed);
      if (ending.refusal.empty()) {
        ++tally[ending.completed > 0 ? "ran" : "ran, but no request completed"];
        continue;
      }
      const std::string reason = judged_reason(refusals, ending.refusal);
      if (reason.empty()) throw std::logic_error("refusals.yaml lacks: " + ending.refusal);
      ++tally["refused, as " + reason];
    } catch (const std::exception& fault) {
      ++tally["FAULT"];
      ADD_FAILURE() << replay_of(seed) << ": " << fault.what() << "\n" << saved(document, seed);
    }
  }
  for (const auto& [ending, times] : tally)
    if (times > 0) fmt::print("{:7} {}\n", times, ending);
  EXPECT_TRUE(count < 100 || tally["ran"] >= count * 3 / 4) << "too few scenarios run";
}

}  // namespace
}  // namespace servecast::combine
