#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <ctime>
#include <functional>
#include <map>
#include <string>

#include "combine/draw.h"
#include "combine/files.h"
#include "combine/invariants.h"
#include "combine/keys.h"
#include "config/load.h"
#include "config/yaml.h"
#include "study/predict.h"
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

constexpr std::string_view kFault = "fault: ";

/// A line of the tally: a result, an entry of refusals.yaml, or a fault.
std::string ending_of(const Value& document, std::uint64_t seed) {
  static const Value refusals = read_test_data("refusals.yaml");
  try {
    const Ending ending = check_scenario(document, seed);
    if (ending.refusal.empty()) return ending.result;
    for (const Value& kind : refusals.items)
      for (const Value& phrase : kind.items)
        if (ending.refusal.find(phrase.text) != std::string::npos)
          return fmt::format("refused, as {}: {}", kind.key, phrase.text);
    return fmt::format("{}refusals.yaml lacks: {}", kFault, ending.refusal);
  } catch (const std::exception& fault) {
    return fmt::format("{}{}", kFault, fault.what());
  }
}

/// Takes out of `node` all that the fault can do without.
void shrink(Value& node, const std::function<bool()>& still_fails) {
  for (auto i = std::ssize(node.items); i-- > 0;) {
    Value item = std::move(node.items[i]);
    node.items.erase(node.items.begin() + i);
    if (!still_fails()) shrink(*node.items.insert(node.items.begin() + i, item), still_fails);
  }
}

std::string shrunk_yaml(Value document, std::uint64_t seed) {
  const auto words = [&] {
    std::string text = ending_of(document, seed);
    std::erase_if(text, [](char letter) { return letter < 'a' || letter > 'z'; });
    return text;
  };
  shrink(document, [&, fault = words()] { return words() == fault; });
  return config::to_yaml(document);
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
  const auto [first, count] = testing::chosen_seeds(500);
  std::map<std::string, std::uint64_t> tally;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const Watchdog watchdog(seed);
    const Value document = draw_scenario(seed);
    if (count == 1) fmt::print("{}", config::to_yaml(document));
    const std::clock_t start = std::clock();
    const std::string ending = ending_of(document, seed);
    if (std::clock() - start > 3 * CLOCKS_PER_SEC) fmt::print("slow: {}\n", replay_of(seed));
    const bool is_fault = ending.starts_with(kFault);
    ++tally[is_fault ? "fault" : ending];
    if (!is_fault) continue;
    ADD_FAILURE() << replay_of(seed) << ": " << ending;
    if (count == 1) fmt::print("# It still fails as:\n{}", shrunk_yaml(document, seed));
  }
  for (const auto& [ending, times] : tally) fmt::print("{:7} {}\n", times, ending);
  EXPECT_TRUE(count < 100 || tally["ran"] >= count * 3 / 4) << "too few scenarios run";
}

TEST(EverythingCombines, ScenariosThatOnceFailedCompleteTheirRequests) {
  enter_folder_of_files();
  const Value mended = read_test_data("mended.yaml");
  for (const Value& entry : mended.items) {
    SCOPED_TRACE(entry.key);
    const Value& document = *entry.find("scenario");
    ASSERT_EQ(ending_of(document, 0), "ran");
    config::Scenario scenario = config::read_scenario({document});
    EXPECT_EQ(study::predict(scenario).summary.completed, entry.find("completed")->integer);
  }
}

}  // namespace
}  // namespace servecast::combine
