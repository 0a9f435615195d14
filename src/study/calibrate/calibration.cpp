#include "study/calibrate/calibration.h"

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "io/text_file.h"
#include "study/saved_run.h"
#include "study/value_json.h"

namespace servecast::study {
namespace {

using config::Value;
using timing::Corrections;

constexpr std::string_view kKind = "servecast calibration";

struct NamedCorrection {
  const char* name;
  double Corrections::* member;
  bool is_exponent = false;
};

constexpr auto kCorrectionNames = std::to_array<NamedCorrection>({
    {"decode", &Corrections::decode},
    {"decode_batch_exponent", &Corrections::decode_batch_exponent, true},
    {"context", &Corrections::context},
    {"prefill", &Corrections::prefill},
    {"prefill_tokens_exponent", &Corrections::prefill_tokens_exponent, true},
    {"front_end", &Corrections::front_end},
    {"front_end_per_token", &Corrections::front_end_per_token},
    {"front_end_clients_exponent", &Corrections::front_end_clients_exponent, true},
    {"token_budget", &Corrections::token_budget},
});

constexpr auto kLatencyNames = std::to_array<std::pair<const char*, Latency CalibrationPoint::*>>({
    {"measured", &CalibrationPoint::measured},
    {"before", &CalibrationPoint::before},
    {"fitted", &CalibrationPoint::fitted},
    {"left_out", &CalibrationPoint::left_out},
});

/// Six digits keep the file small and are far finer than any measurement.
Value brief(double number) { return Value::of_number(std::stod(fmt::format("{:.6g}", number))); }

template <typename Item, typename Convert>
Value list_of(const std::vector<Item>& items, Convert convert) {
  Value list = Value::list();
  for (const Item& item : items) list.items.push_back(convert(item));
  return list;
}

Value point_value(const CalibrationPoint& point) {
  Value value = object_of({{"name", Value::of_text(point.name)},
                           {"input_tokens", brief(point.exposure.input_tokens)},
                           {"output_tokens", brief(point.exposure.output_tokens)},
                           {"in_flight", brief(point.exposure.in_flight)},
                           {"statistic", Value::of_text(point.has_medians ? "median" : "mean")}});
  const auto known = [](double ms) { return ms > 0 ? brief(ms) : Value{}; };
  for (const auto& [name, member] : kLatencyNames) {
    const Latency& latency = point.*member;
    value.set(name, object_of({{"ttft_ms", known(latency.ttft_ms)},
                               {"tpot_ms", known(latency.tpot_ms)}}));
  }
  return value;
}

Value deployment_value(const CalibratedDeployment& deployment) {
  return object_of({{"name", Value::of_text(deployment.name)},
                    {"prefill_ms", brief(deployment.prefill_ms)},
                    {"decode_ms", brief(deployment.decode_ms)}});
}

Value interval_value(const report::Interval& interval) {
  return object_of({{"low", brief(interval.low)}, {"high", brief(interval.high)}});
}

bool starts_unlike_json(const std::string& path) {
  std::ifstream file(path);
  const int first = (file >> std::ws).peek();
  return file && first != '{' && first != 0xEF;  // that starts a byte order mark
}

class CalibrationReader {
 public:
  explicit CalibrationReader(const std::string& path) : path_(path) {}

  Calibration read(const Value& root) const {
    Calibration calibration;
    for (const NamedCorrection& named : kCorrectionNames) {
      const std::string key = std::string("corrections.") + named.name;
      calibration.corrections.*named.member =
          named.is_exponent ? number(root, key, -kMostCorrectionExponent, kMostCorrectionExponent)
                            : number(root, key, 1 / kMostCorrection, kMostCorrection);
    }
    const auto interval = [&](const std::string& key) {
      return report::Interval{number(root, key + ".low", 0, 1), number(root, key + ".high", 1)};
    };
    calibration.intervals = {interval("intervals.mean_ttft"), interval("intervals.mean_tpot")};
    for (const Value& item : list(root, "deployments"))
      calibration.deployments.push_back(
          {text(item, "name"), number(item, "prefill_ms"), number(item, "decode_ms")});
    for (const Value& item : list(root, "max_batched_tokens")) {
      const std::int64_t tokens = item.as_integer().value_or(0);
      if (tokens < 1 || !std::in_range<Tokens>(tokens))
        refuse("max_batched_tokens", "a list of counts");
      calibration.max_batched_tokens.push_back(static_cast<Tokens>(tokens));
    }
    for (const Value& item : list(root, "runs")) calibration.points.push_back(point(item));
    for (auto [key, sentences] :
         {std::pair("notes", &calibration.notes), std::pair("warnings", &calibration.warnings)})
      if (const Value* written = root.find(key))
        for (const Value& item : written->items) sentences->push_back(plain(item.text));
    return calibration;
  }

 private:
  [[noreturn]] void refuse(std::string_view key, std::string_view expected) const {
    fail_usage("{} is damaged: {} must be {}; make it again with servecast calibrate",
               printable(path_), key, expected);
  }

  /// Unlike `printable`, it does not cut.
  static std::string plain(std::string words) {
    std::erase_if(words, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; });
    return words;
  }

  double number(const Value& within, const std::string& key, double least = 0,
                double most = 1e15) const {
    const Value* written = within.find_path(key);
    const std::optional<double> value = written ? written->as_number() : std::nullopt;
    if (!value || *value < least || *value > most)
      refuse(key, fmt::format("a number from {:g} to {:g}", least, most));
    return *value;
  }

  std::string text(const Value& within, std::string_view key) const {
    const Value* written = within.find(key);
    if (written == nullptr || written->kind != Value::Kind::kText) refuse(key, "text");
    return plain(written->text);
  }

  const std::vector<Value>& list(const Value& within, std::string_view key) const {
    const Value* written = within.find(key);
    if (written == nullptr || !written->is_list() || written->items.empty())
      refuse(key, "a list that is not empty");
    return written->items;
  }

  CalibrationPoint point(const Value& item) const {
    CalibrationPoint found{
        text(item, "name"),
        {number(item, "input_tokens"), number(item, "output_tokens"), number(item, "in_flight")},
        text(item, "statistic") == "median"};
    const auto if_known = [&](const std::string& key) {
      return item.find_path(key) ? number(item, key) : 0;
    };
    for (const auto& [name, member] : kLatencyNames)
      found.*member = {if_known(std::string(name) + ".ttft_ms"),
                       if_known(std::string(name) + ".tpot_ms")};
    return found;
  }

  const std::string& path_;
};

}  // namespace

std::string calibration_json(const Calibration& calibration, bool indented) {
  Value corrections = Value::map();
  for (const NamedCorrection& named : kCorrectionNames)
    corrections.set(named.name, brief(calibration.corrections.*named.member));
  const Value document = object_of(
      {{"kind", Value::of_text(std::string(kKind))},
       {"format_version", Value::of_integer(kCalibrationFormatVersion)},
       {"corrections", corrections},
       {"intervals", object_of({{"mean_ttft", interval_value(calibration.intervals.ttft)},
                                {"mean_tpot", interval_value(calibration.intervals.tpot)}})},
       {"deployments", list_of(calibration.deployments, deployment_value)},
       {"max_batched_tokens", list_of(calibration.max_batched_tokens, Value::of_integer)},
       {"runs", list_of(calibration.points, point_value)},
       {"notes", list_of(calibration.notes, Value::of_text)},
       {"warnings", list_of(calibration.warnings, Value::of_text)}});
  return to_json(document, indented) + "\n";
}

Calibration read_calibration(const std::string& path) {
  std::error_code unreadable;
  if (std::filesystem::is_directory(path, unreadable))
    fail_usage("{} is a folder; name the file that servecast calibrate wrote", printable(path));
  if (const auto bytes = std::filesystem::file_size(path, unreadable);
      !unreadable && std::cmp_greater(bytes, io::kMaxTextFileBytes))
    fail_usage("{} is too large to be a calibration", printable(path));
  // Results, such as a CSV, would otherwise be called damaged.
  const bool is_foreign =
      std::filesystem::is_regular_file(path, unreadable) && starts_unlike_json(path);
  const Value root = is_foreign ? Value::map() : read_saved_json(path, kCalibrationFormatVersion);
  const Value* kind = root.find("kind");
  if (kind == nullptr || kind->text != kKind || root.find("format_version") == nullptr)
    fail_usage("{} is not a calibration; servecast calibrate makes one from measured results",
               printable(path));
  return CalibrationReader(path).read(root);
}

}  // namespace servecast::study
