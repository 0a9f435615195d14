#include "servecast/servecast.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/spelling.h"
#include "config/load.h"
#include "report/answer.h"
#include "report/findings.h"
#include "report/json_report.h"
#include "report/terminal_page.h"
#include "study/capacity/capacity.h"
#include "study/compare/answer.h"
#include "study/compare/compare.h"
#include "study/compare/files.h"
#include "study/predict.h"
#include "study/search/answer.h"
#include "study/search/recommend.h"
#include "study/search/results.h"

namespace servecast {
namespace {

config::Inputs inputs_of(const Config& config) {
  if (!config.file.empty() && !config.yaml.empty())
    fail_usage("a Config has a file or yaml, not both");
  config::Inputs inputs{.overrides = config.set};
  if (!config.file.empty()) inputs.file = config.file;
  if (!config.yaml.empty()) inputs.text = config.yaml;
  for (const auto& [name, value] : config.flags) inputs.flags.push_back({name, value});
  return inputs;
}

Progress progress_of(const Options& options) {
  if (!options.progress) return ignore_progress;
  return [&options](std::string_view, double share_done) { options.progress(share_done); };
}

study::RunnerOptions runner_options(const Options& options) {
  return {.progress = progress_of(options), .threads = options.threads};
}

std::string text_of(const auto& result) {
  report::TerminalPage page(/*color=*/false);
  study::write_answer(result, page);
  return std::move(page).take();
}

[[noreturn]] void fail(const Error& error) {
  throw Failure(error.what(), static_cast<int>(error.kind()));
}

}  // namespace

std::optional<double> Result::number(const std::string& pointer) const {
  using Json = nlohmann::json;
  try {
    return Json::parse(json).at(Json::json_pointer(pointer)).get<double>();
  } catch (const Json::parse_error&) {
    fail(Error(Error::Kind::kUsage, printable(pointer) + " is not a JSON pointer such as /a/0/b"));
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

Result predict(const Config& config, const Options& options) try {
  config::Scenario scenario = config::load_scenario(inputs_of(config));
  const report::Prediction run = study::predict(scenario, {.progress = progress_of(options)});
  if (!run.valid()) fail_run("{}", report::why_invalid(run));
  Result result{.text = report::answer(run), .json = ""};
  report::write_summary_line(run, {}, [&](std::string_view piece) { result.json += piece; });
  return result;
} catch (const Error& error) {
  fail(error);
}

Result recommend(const Config& config, const Options& options) try {
  const study::Recommendation found = study::recommend(inputs_of(config), runner_options(options));
  return {text_of(found), study::recommendation_json(found), !found.selected.empty()};
} catch (const Error& error) {
  fail(error);
}

Result capacity(const Config& config, const Options& options) try {
  const study::Capacity found = study::find_capacity(inputs_of(config), runner_options(options));
  return {text_of(found), study::capacity_json(found), found.highest.has_value()};
} catch (const Error& error) {
  fail(error);
}

Result compare(const Config& common, const Variants& variants, const Options& options) try {
  study::CompareInputs inputs{.common = inputs_of(common), .vary = variants.vary};
  for (const std::string& file : variants.files) inputs.sources.push_back({file});
  const study::Comparison comparison = study::compare(inputs, runner_options(options));
  return {text_of(comparison), study::comparison_json(comparison, /*indented=*/false)};
} catch (const Error& error) {
  fail(error);
}

std::string_view version() { return SERVECAST_VERSION; }

}  // namespace servecast
