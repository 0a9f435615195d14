#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/value.h"

namespace servecast::study {

/// A number by which runs are compared.
struct Metric {
  enum class Unit : std::uint8_t { kMs, kAmount, kCount, kShare, kDollars };
  enum class Group : std::uint8_t { kLatency, kRate, kCost, kReuse };
  enum class Better : std::uint8_t { kLower, kHigher };

  std::string_view name;   ///< in results
  std::string_view label;  ///< of at most 10 letters
  Unit unit;
  Group group;
  Better better;
  std::string_view phrase{};  ///< in a sentence; empty unless verdicts go by it

  std::string format(double value) const;
};

std::span<const Metric> compared_metrics();
/// The place in that list of a name that is in it.
std::size_t metric_index(std::string_view name);

/// Of a run's summary, or worked out from it. Nothing if the run did not measure it. Without
/// `gpus`, they follow from its GPU-hours.
std::optional<double> value_of(const Metric& metric, const config::Value& summary,
                               std::optional<double> gpus);

/// One metric of one variant.
struct Figure {
  std::optional<double> value;
  /// Empty if there was nothing to reseed. A run that failed, or did not measure it, leaves a gap.
  std::vector<std::optional<double>> with_other_seeds;
};

/// From one figure to another.
struct Change {
  std::optional<double> share;  ///< of the first; nothing if that is 0 and the second is not
  double amount = 0;
  /// Another seed undoes or reverses it, or its mean over the seeds is below its own deviation.
  bool is_within_noise = false;

  /// The share by which it is better; 0 if that is noise, negative if it is worse.
  double gain(const Metric& metric) const;
};

std::optional<Change> change_between(const Figure& from, const Figure& to);

}  // namespace servecast::study
