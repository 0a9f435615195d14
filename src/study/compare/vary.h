#pragma once

#include <string>
#include <vector>

#include "config/load.h"

namespace servecast::study {

/// One value of one `--vary`.
struct Varied {
  std::string key;
  std::string text;
  config::Value value;
};
using Combination = std::vector<Varied>;

/// Of the values of each `KEY=A,B,C`. Throws a usage error if one is malformed, or if so many
/// `sources` would make too many variants.
std::vector<Combination> combinations(const std::vector<std::string>& vary, std::size_t sources);

config::Document load_with(config::Inputs inputs, const Combination& combination);

/// Throws a usage error if a `--set` of `inputs` leaves nothing of a `--vary`.
void require_not_undone(const std::vector<Combination>& all, const config::Inputs& inputs);

}  // namespace servecast::study
