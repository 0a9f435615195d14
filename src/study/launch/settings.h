#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/scenario.h"
#include "config/value.h"

namespace servecast::study::launch {

/// Every key of a resolved scenario. Whoever writes a key into a command takes it, so what the
/// commands leave out is known, also for keys that they have never heard of.
class Settings {
 public:
  explicit Settings(const config::Scenario& scenario);

  /// Null if the key has no value.
  const config::Value* find(std::string_view key) const { return document_.find_path(key); }
  const config::Value* take(std::string_view key);
  /// Replaces a value such as `max` with what was simulated.
  void put(std::string_view key, config::Value value) { document_.set_path(key, std::move(value)); }

  /// Adds a sentence about something that the real deployment will do differently.
  void caution(std::string sentence);
  const std::vector<std::string>& cautions() const { return cautions_; }

  const std::vector<std::string>& taken() const { return taken_; }
  /// `key: value (why)` for each key that is neither taken nor at its default.
  std::vector<std::string> left_out() const;

 private:
  const config::Scenario& scenario_;
  config::Value document_;
  std::vector<std::string> taken_;
  std::vector<std::string> cautions_;
};

}  // namespace servecast::study::launch
