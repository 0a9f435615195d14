#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/flags.h"
#include "study/profile/profile.h"

namespace servecast::study {

/// What a user asks `profile` for.
struct ProfileRequest {
  std::vector<config::FlagValue> flags;  ///< `trace`, and how to read it
  std::vector<std::string> overrides;    ///< each `traffic.source.KEY=VALUE`
  std::optional<std::string> model;
  Tokens block_size = ProfileOptions{}.block_size;
  std::optional<std::string> hints_out{};  ///< where to write a prediction trie
};

/// Reads the trace as `predict` would. All warnings are among those of the result's notes.
TraceProfile profile_files(const ProfileRequest& request, const Progress& progress);

}  // namespace servecast::study
