#include "study/launch/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "config/field.h"
#include "config/server/server_flags.h"

namespace servecast::study::launch {

using config::Value;
using Form = config::ServerFlag::Form;

namespace {

std::string own_key(const config::Worker& worker, std::string_view key) {
  if (!key.starts_with("engine.")) return worker.key(key);
  const std::string in_role = config::role_override_of(key);
  return in_role.empty() ? std::string(key) : worker.key(in_role);
}

}  // namespace

const Value* Options::find(std::string_view key) const {
  const Value* own = settings.find(own_key(worker, key));
  return own ? own : settings.find(key);
}

void Options::take(std::string_view keys) const {
  for (const std::string_view key : config::split(keys)) {
    settings.take(own_key(worker, key));
    settings.take(key);
  }
}

void Options::add(std::string_view name, Value value) const {
  if (engine.backend == Backend::kTrtllm) {
    server.options.set_path(name, std::move(value));
  } else {
    server.options.set(name, std::move(value));
  }
}

void Options::add(std::string_view name, std::string_view text) const {
  add(name, Value::of_text(std::string(text)));
}

void Options::add(std::string_view name, std::int64_t whole) const {
  add(name, Value::of_integer(whole));
}

void Options::add_listed_flags() const {
  for (const config::ServerFlag& flag : config::server_flags(engine.backend)) {
    const Value* value = find(flag.key);
    const std::optional<std::string_view> theirs = value ? flag.theirs(value->text) : std::nullopt;
    if (!theirs) continue;
    take(flag.key);
    if (value->text == flag.usual || value->text == "max") continue;
    if (flag.form == Form::kValue) {
      add(flag.name(), config::plain_scalar(*theirs));
    } else if ((theirs == "true") != (flag.form == Form::kIfFalse)) {
      enable(flag.name());
    } else if (flag.form == Form::kEither) {
      enable(fmt::format("--no{}", flag.name().substr(1)));
    }
  }
}

void Options::add_quantization() const {
  const auto is_fp8 = [&](std::string_view key) {
    const Value* mode = find(key);
    return mode != nullptr && model::format_named(mode->text) == model::Format::kFp8Dynamic;
  };
  if (!is_fp8("engine.gemm_quant_mode") || (has_experts() && !is_fp8("engine.moe_quant_mode")))
    return;
  take("engine.gemm_quant_mode engine.moe_quant_mode");
  add("--quantization", "fp8");
}

std::string Options::take_model(std::string_view key) const {
  const Value* written = settings.take(key);
  if (!written) return "";
  if (written->text.starts_with('-'))
    fail_usage("{}: a server would read {} as a flag", key, printable(written->text));
  if (!config::holds_description(written->text)) return written->text;
  const std::filesystem::path path = std::filesystem::path(written->text).lexically_normal();
  std::string folder = std::filesystem::is_directory(path) ? path : path.parent_path();
  settings.caution(
      fmt::format("{} must hold the weights and the tokenizer, on every node.", printable(folder)));
  server.folders.push_back(folder);
  return folder;
}

std::optional<std::int64_t> Options::take_fixed_blocks() const {
  take("kv_cache.capacity.type kv_cache.capacity.blocks kv_cache.capacity.bytes");
  if (worker.kv_cache.capacity.type != config::CapacityType::kFixed) return std::nullopt;
  return pool.blocks;
}

std::optional<std::int64_t> Options::take_host_bytes() const {
  take(
      "kv_cache.host_offload.size kv_cache.host_offload.num_host_blocks kv_cache.hicache.size "
      "kv_cache.hicache.num_host_blocks");
  if (!pool.offload) return std::nullopt;
  const kv::TierSettings& tier = pool.offload->host;
  const int ranks = pool.layout.attention_data;
  const std::optional<std::int64_t> size = worker.kv_cache.host().size;
  double bytes = tier.blocks * pool.offload->block_bytes * gpus_per_rank();
  if (size) bytes = static_cast<double>(*size) / (tier.shared ? 1 : ranks);
  // The nearest that an engine alone comes to a shared pool is a part for each rank.
  if (tier.shared) bytes /= 1.0 * server.replicas * ranks;
  return std::llround(std::min(bytes, 0x1p62));
}

std::optional<Options::Drafter> Options::take_drafter() const {
  const config::ServerFlag& flag = config::drafter_flag(engine.backend);
  const Value* kind = settings.take(flag.key);
  if (!kind) return std::nullopt;
  take("engine.speculation.num_speculative_tokens");
  Drafter drafter{flag.theirs(kind->text).value_or(kind->text),
                  engine.speculation.num_speculative_tokens.value_or(0),
                  take_model("engine.speculation.draft_model_path")};
  if (drafter.model.empty() && kind->text != "mtp" && kind->text != "ngram")
    settings.caution(
        "The server needs the drafter's weights; name them in "
        "engine.speculation.draft_model_path.");
  return drafter;
}

}  // namespace servecast::study::launch
