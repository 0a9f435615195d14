#include "study/explain/explain.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <variant>

#include "base/error.h"
#include "config/flags.h"
#include "config/load.h"
#include "config/yaml.h"
#include "report/explain/explanation.h"
#include "report/explain/time_logger.h"
#include "study/explain/remedies.h"
#include "study/runs/runner.h"
#include "study/runs/threads.h"

namespace servecast::study {
namespace {

using report::Explanation;
using report::Prediction;
using report::Remedy;

constexpr std::string_view kSet = "--set";

/// Null if there is nothing to explain.
std::shared_ptr<Explanation> diagnosis_of(const Prediction& prediction, report::TimeLog log) {
  if (prediction.summary.ttft_ms.count == 0) return nullptr;
  return std::make_shared<Explanation>(diagnose(prediction, std::move(log)));
}

/// Whether a `--set` wrote `key` or a section above it, and so might undo a shorthand flag.
bool is_under_a_set(const config::Value& document, std::string_view key) {
  for (;; key = key.substr(0, key.rfind('.'))) {
    const config::Value* value = document.find_path(key);
    if (value != nullptr && value->place.source != nullptr && *value->place.source == kSet)
      return true;
    if (key.find('.') == std::string_view::npos) return false;
  }
}

/// No key or value of a change needs quotes in a shell.
std::string flag_for(const config::Scenario& scenario, const std::string& key,
                     const std::string& value) {
  constexpr std::string_view kAnyPool = "engine.workers.ROLE.";
  const config::Engine& engine = scenario.engine;
  for (const config::Flag& flag : config::flags()) {
    // With two pools, such a flag would change both.
    const bool is_of_pool = flag.key.starts_with(kAnyPool) && !engine.hands_off();
    const std::string flag_key = is_of_pool
                                     ? engine.workers.front().key(flag.key.substr(kAnyPool.size()))
                                     : std::string(flag.key);
    if (flag_key == key && !is_under_a_set(scenario.written, key))
      return fmt::format("--{} {}", flag.name, value);
  }
  return fmt::format("{} {}={}", kSet, key, value);
}

/// It starts from what the user wrote, so that all that was chosen for them is chosen again, as it
/// will be when they add the flags.
config::Scenario changed(const config::Scenario& scenario, const Change& change) {
  config::Document document{.root = scenario.written};
  for (const auto& [key, value] : change.settings)
    document.root.set_path(key, config::parse_yaml(value, {}, document.warnings));
  return config::read_scenario(std::move(document));
}

using Attempt = std::variant<Remedy, report::FailedRemedy>;

Attempt try_change(const config::Scenario& scenario, const Change& change, Planner& planner,
                   const Progress& check) {
  Remedy remedy{.change = change.what, .cause = change.cause};
  try {
    config::Scenario variant = changed(scenario, change);
    remedy.attained = attained_by(simulate(planner.plan(variant, check), {.progress = check}));
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::kInterrupted) throw;
    return report::FailedRemedy{change.what, error.what()};
  }
  for (const auto& [key, value] : change.settings) {
    remedy.settings.push_back(fmt::format("{}={}", key, value));
    remedy.flags.push_back(flag_for(scenario, key, value));
  }
  return remedy;
}

}  // namespace

Prediction simulate_and_diagnose(const Plan& plan, SimulateOptions options) {
  report::TimeLogger logger(plan.deployment, plan.front_end);
  options.observers.push_back(&logger);
  Prediction prediction = simulate(plan, options);
  prediction.explanation = diagnosis_of(prediction, std::move(logger).finish());
  return prediction;
}

std::shared_ptr<const Explanation> explain(const config::Scenario& scenario, const Plan& plan,
                                           const Prediction& prediction, report::TimeLog log,
                                           Planner& planner, const Progress& progress) {
  std::shared_ptr<Explanation> explanation = diagnosis_of(prediction, std::move(log));
  if (!explanation) return nullptr;
  const Progress trying = [&](std::string_view /*stage*/, double done) {
    progress("trying remedies", done);
  };
  const std::vector<Change> changes =
      propose_changes(scenario, plan, prediction.summary, explanation->focus());
  std::vector<Attempt> results(changes.size());
  const int threads = with_cpu_limit({}, scenario.written).threads;
  on_threads(changes.size(), threads, trying, [&](std::size_t index, const Progress& check) {
    results[index] = try_change(scenario, changes[index], planner, check);
  });
  std::vector<Remedy> tried;
  for (Attempt& result : results) {
    if (auto* remedy = std::get_if<Remedy>(&result)) {
      tried.push_back(std::move(*remedy));
    } else {
      explanation->failed.push_back(std::get<report::FailedRemedy>(std::move(result)));
    }
  }
  rank_remedies(std::move(tried), *explanation);
  return explanation;
}

}  // namespace servecast::study
