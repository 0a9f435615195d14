#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/domain.h"
#include "config/load.h"
#include "config/search.h"
#include "study/search/layouts.h"

namespace servecast::study::search {

inline constexpr std::string_view kFractionKey = "traffic.load.fraction";

/// A key that is searched.
struct Dimension {
  std::string key;
  config::Domain domain;
  /// If it is set, each value is a preset of this group: a mapping of keys of the section `key`.
  std::string_view group{};

  /// Whether a deployment of these roles has the key.
  bool belongs_to(const std::vector<config::Role>& roles) const;
  void write(std::uint32_t index, config::Value& document) const;
};

/// What a user asks `recommend`, taken apart.
struct Question {
  config::Value written;
  config::Search search;
  /// What all candidates have in common.
  config::Document fixed;

  std::vector<config::Value> modes;
  /// These change what a worker costs or how fast it is, so each value is estimated apart.
  std::vector<Dimension> forks;
  /// These are tuned by running. The load, if it is searched, is the first.
  std::vector<Dimension> knobs;
  bool has_load_knob = false;
  std::array<LayoutRules, 3> layouts;  ///< by `config::Role`
  AfdRules afd;
  /// It is by flags alone, so omitted keys are the engine's own or ours to choose.
  bool is_by_flags = false;
  /// A planner may add and remove workers, so a candidate's fleet is only the one it starts with.
  bool is_elastic = false;

  bool load_is_relative() const { return has_load_knob && knobs.front().key == kFractionKey; }
};

/// Throws a usage error.
Question read_question(config::Inputs inputs);

}  // namespace servecast::study::search
