#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "study/launch/server.h"

namespace servecast::study::launch {

/// Turns the keys of one pool into the options of its server. Keys are within the pool's role,
/// unless they start with `engine.`.
struct Options {
  const config::Engine& engine;
  const config::Worker& worker;
  const Pool& pool;
  Settings& settings;
  Server& server;

  /// The role's own value, if it overrides the engine's. Null if there is none.
  const config::Value* find(std::string_view key) const;
  /// Counts keys, separated by spaces, as written.
  void take(std::string_view keys) const;

  void add(std::string_view name, config::Value value) const;
  void add(std::string_view name, std::string_view text) const;
  void add(std::string_view name, std::int64_t whole) const;
  void enable(std::string_view name) const { add(name, config::Value::of_bool(true)); }

  /// Adds each of `config::server_flags` that can take its key's value.
  void add_listed_flags() const;
  /// Adds `--quantization fp8` if that gives the simulated weights; it converts all or none.
  void add_quantization() const;

  /// The id or folder that a server loads for the model at `key`; empty if it has no value.
  std::string take_model(std::string_view key) const;
  /// The blocks of a fixed capacity.
  std::optional<std::int64_t> take_fixed_blocks() const;
  /// The size of a rank's host cache, over all its GPUs.
  std::optional<std::int64_t> take_host_bytes() const;

  struct Drafter {
    std::string_view method;  ///< in the server's words
    int drafts = 0;
    std::string model;  ///< empty if it has none
  };
  std::optional<Drafter> take_drafter() const;

  int gpus_per_rank() const { return pool.layout.gpus() / pool.layout.attention_data; }
  /// Without the model, the layout is believed.
  bool has_experts() const { return !pool.setup || pool.setup->model.is_moe(); }
};

void write_vllm(const Options& options);
void write_sglang(const Options& options);
void write_trtllm(const Options& options);

}  // namespace servecast::study::launch
