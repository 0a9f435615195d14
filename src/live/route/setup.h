#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/load.h"
#include "live/route/options.h"
#include "routing/settings.h"

namespace servecast::live::route {

/// What the simulator's router needs, from the same configuration.
struct Setup {
  struct Class {
    std::string name;
    std::int32_t priority = 0;
  };

  std::shared_ptr<const routing::Settings> settings;
  routing::Fleet fleet;
  /// `Call::policy_class` counts these from 1.
  std::vector<Class> classes;
  Tokens max_batched_tokens = 0;
  std::optional<std::int64_t> blocks;  ///< of a rank, where the user gave it
  bool reads_hints = true;

  const config::Router& keys() const { return settings->keys; }
};

/// Without a file, the policy is `cache_aware`.
config::Document load_router_document(const config::Inputs& inputs);
/// Real workers need no model and no hardware, but the schema is a whole deployment's.
void fill_in_engine(config::Document& document);

/// `has_sources` says whether any worker was given KV events. Throws a usage error.
Setup make_setup(const Options& options, bool has_sources);

}  // namespace servecast::live::route
