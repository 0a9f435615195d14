#include "config/server/command_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "config/byte_size.h"
#include "config/field.h"
#include "config/server/server_flags.h"

namespace servecast::config {
namespace {

using Form = ServerFlag::Form;

constexpr std::string_view kTransferConfig = "--kv-transfer-config";

std::string member(const Value& object, std::string_view name) {
  const Value* value = object.find_path(name);
  return value ? value->text : "";
}

/// vLLM goes by the drafter's name where the method is absent or is just `draft_model`.
std::string vllm_method(const std::string& stated, std::string_view model) {
  if (stated.ends_with("_mtp")) return "mtp";
  if (!stated.empty() && stated != "draft_model") return stated;
  if (model == "ngram" || model == "[ngram]") return "ngram";
  const std::string name = lower_case(model);
  if (name.find("eagle-") != std::string::npos) return "eagle";
  for (const char* method : {"eagle3", "dflash", "dspark"})
    if (name.find(method) != std::string::npos) return method;
  return "draft_model";
}

class CommandReader {
 public:
  CommandReader(ServerArguments& arguments, std::vector<Role> roles, Value& document)
      : arguments_(arguments), roles_(std::move(roles)), document_(document) {}

  void read() {
    const bool is_vllm = arguments_.backend() == Backend::kVllm;
    set("engine.defaults", "backend");
    set("engine.backend", is_vllm ? "vllm" : "sglang");
    set("engine.model", arguments_.take_model());
    if (is_vllm) {
      read_vllm();
    } else {
      read_sglang();
    }
    for (const ServerFlag& flag : server_flags(arguments_.backend()))
      if (flag.is_read) read_flag(flag);
    if (take_if("--quantization -q", "fp8")) {
      set("engine.gemm_quant_mode", "fp8");
      set("engine.moe_quant_mode", "fp8");
    }
    take_if("--dtype", "auto");
    take_if("--dtype", "bfloat16");
    // The one format in which a recurrent layer's state matrix is simulated.
    take_if(is_vllm ? "--mamba-ssm-cache-dtype" : "--mamba-ssm-dtype", "float32");
  }

 private:
  bool is_half() const { return roles_ != roles_of(document_); }

  void set(std::string_view key, Value value) {
    value.place = Place::named("--server-command");
    std::string in_role(key);
    if (key.starts_with("engine.")) in_role = is_half() ? role_override_of(key) : "";
    if (in_role.empty()) {
      document_.set_path(key, std::move(value));
      return;
    }
    for (const Role role : roles_) document_.set_path(Worker{.role = role}.key(in_role), value);
  }
  void set(std::string_view key, std::string_view text) {
    set(key, Value::of_text(std::string(text)));
  }
  void set(std::string_view key, std::int64_t whole) { set(key, Value::of_integer(whole)); }

  bool take_if(std::string_view names, std::string_view value) {
    return arguments_.peek(names) == value && arguments_.take(names);
  }

  void read_flag(const ServerFlag& flag) {
    if (flag.form == Form::kValue) {
      read_value(flag);
    } else if (flag.form == Form::kEither) {
      if (const auto on = arguments_.take_switch(flag.names)) set(flag.key, Value::of_bool(*on));
    } else if (arguments_.take_switch(flag.names) == true) {
      set(flag.key, Value::of_bool(flag.form == Form::kIfTrue));
    }
  }

  void read_value(const ServerFlag& flag) {
    if (arguments_.is_taken(flag.names)) return;
    const std::optional<std::string> text = arguments_.take_text(flag.names);
    if (!text || (flag.key == "engine.kvcache_quant_mode" && text == "auto")) return;
    const std::optional<std::string_view> ours = flag.ours(*text);
    if (flag.name() == "--chunked-prefill-size" && text == "-1") {
      set("engine.enable_chunked_prefill", Value::of_bool(false));
    } else if (!ours || (flag.name() == "--max-model-len" && (text == "auto" || text == "-1"))) {
      arguments_.give_back(fmt::format("{} {}", flag.name(), *text));
    } else if (flag.choices.empty() &&
               std::isalpha(static_cast<unsigned char>(text->back())) != 0) {
      set(flag.key, arguments_.take_integer(flag.names).value_or(0));
    } else {
      set(flag.key, *ours);
    }
  }

  void set_blocks(std::int64_t blocks) {
    set("kv_cache.capacity.type", "fixed");
    set("kv_cache.capacity.blocks", blocks);
    // The size overrides the fraction, in the servers too.
    arguments_.take("--gpu-memory-utilization --mem-fraction-static");
  }

  void set_drafter(std::string_view kind, std::int64_t drafts, std::string_view model) {
    set("engine.speculation.kind", kind);
    set("engine.speculation.num_speculative_tokens", drafts);
    if (!model.empty() && kind != "mtp" && kind != "ngram")
      set("engine.speculation.draft_model_path", model);
  }

  void read_vllm() {
    set("parallelism.tensor", 1);
    // The other size of the experts is left open, to follow from the layout.
    const bool splits_experts = arguments_.take_switch("--enable-expert-parallel -ep") == true;
    set(splits_experts ? "parallelism.moe_tensor" : "parallelism.moe_expert", 1);
    // One block is a placeholder.
    if (const auto blocks = arguments_.take_integer("--num-gpu-blocks-override"))
      set_blocks(*blocks - 1);
    if (arguments_.peek("--kv-offloading-backend").value_or("native") == "native") {
      arguments_.take("--kv-offloading-backend");
      if (const auto gib = arguments_.take_text("--kv-offloading-size"))
        set_host_size(*gib + "GiB");
    }
    read_connector(arguments_.take_object(kTransferConfig));
    read_vllm_drafter();
  }

  /// vLLM's size is that of each data-parallel rank, and ours that of the worker.
  void set_host_size(const std::string& of_rank) {
    const std::int64_t ranks = peek_count("--data-parallel-size -dp");
    const std::optional<std::int64_t> bytes = parse_bytes(of_rank);
    if (!bytes || *bytes > INT64_MAX / ranks)
      fail_usage("--server-command: {} is not a size for the host cache", printable(of_rank));
    set("kv_cache.host_offload.size", spell_bytes(*bytes * ranks));
  }

  void read_connector(const Value& config) {
    const std::string connector = member(config, "kv_connector");
    if (const Value* parts = config.find_path("kv_connector_extra_config.connectors")) {
      for (const Value& part : parts->items) read_connector(part);
    } else if (connector == "OffloadingConnector") {
      set_host_size(member(config, "kv_connector_extra_config.cpu_bytes_to_use"));
    } else if (!config.is_null() && !is_half()) {
      arguments_.give_back(fmt::format("{} {}", kTransferConfig, connector));
    }
  }

  void read_vllm_drafter() {
    const Value config = arguments_.take_object("--speculative-config -sc");
    const std::string model =
        arguments_.take_text("--spec-model").value_or(member(config, "model"));
    std::string method = arguments_.take_text("--spec-method").value_or(member(config, "method"));
    if (method.empty() && model.empty()) return;
    method = vllm_method(method, model);
    const std::optional<std::string_view> kind = drafter_flag(Backend::kVllm).ours(method);
    if (!kind) {
      arguments_.give_back("--speculative-config " + method);
      return;
    }
    const auto drafts = Value::of_text(member(config, "num_speculative_tokens")).as_integer();
    set_drafter(*kind, arguments_.take_integer("--spec-tokens").value_or(drafts.value_or(1)),
                model);
    for (const Value& entry : config.items)
      if (entry.key != "method" && entry.key != "model" && entry.key != "num_speculative_tokens")
        arguments_.give_back("--speculative-config." + entry.key);
  }

  void read_sglang() {
    const std::int64_t gpus = take_count("--tensor-parallel-size --tp-size");
    const std::int64_t copies = take_count("--data-parallel-size --dp-size");
    const std::int64_t context = take_count("--attention-context-parallel-size --attn-cp-size");
    const bool splits_attention = arguments_.take_switch("--enable-dp-attention") == true;
    const std::int64_t ranks = splits_attention ? copies : 1;
    if (gpus % (ranks * context) != 0)
      fail_usage("--server-command: --tp-size {} does not divide among {} attention ranks", gpus,
                 ranks * context);
    const std::int64_t tensor = gpus / (ranks * context);
    if (copies > ranks) set("parallelism.replicas", copies);
    set("parallelism.tensor", tensor);
    set("parallelism.attention_data", ranks);
    set("parallelism.prefill_context", context);
    set("parallelism.moe_expert", take_count("--expert-parallel-size --ep-size"));
    if (context > 1) arguments_.take_switch("--enable-prefill-cp");
    if (const auto running = arguments_.take_integer("--max-running-requests"))
      set("scheduler.max_sequences", *running / ranks);
    if (const auto tokens = arguments_.take_integer("--max-total-tokens")) {
      const std::int64_t page = take_count("--page-size");
      set("kv_cache.block_size", page);
      set_blocks(*tokens / page);
    }
    if (arguments_.peek("--schedule-policy").value_or("fcfs") == "fcfs" &&
        arguments_.take_switch("--enable-priority-scheduling") == true) {
      arguments_.take("--schedule-policy");
      set("scheduler.policy", "priority");
    }
    if (is_half()) arguments_.take("--disaggregation-mode");
    read_hicache(gpus);
    read_sglang_drafter();
  }

  std::int64_t take_count(std::string_view names) {
    return arguments_.take_integer(names).value_or(1);
  }

  /// Leaves the flag for its row of `server_flags`.
  std::int64_t peek_count(std::string_view names) const {
    return ServerArguments(arguments_).take_integer(names).value_or(1);
  }

  /// Without a size the cache is a multiple of the GPU's, which is not known yet.
  void read_hicache(std::int64_t gpus_per_stage) {
    constexpr std::string_view kEnable = "--enable-hierarchical-cache";
    if (arguments_.take_switch(kEnable) != true) return;
    if (arguments_.peek("--hicache-size").value_or("0") == "0") {
      arguments_.give_back(fmt::format("{} without --hicache-size", kEnable));
      return;
    }
    const double gpus = 1.0 * gpus_per_stage * peek_count("--pipeline-parallel-size --pp-size");
    set("kv_cache.hicache.size", fmt::format("{:.0f}GB", take_count("--hicache-size") * gpus));
    if (const auto policy = arguments_.take_text("--hicache-write-policy"))
      set("kv_cache.hicache.write_policy", *policy);
  }

  void read_sglang_drafter() {
    constexpr std::string_view kModel = "--speculative-draft-model-path";
    const ServerFlag& flag = drafter_flag(Backend::kSglang);
    std::string algorithm = arguments_.peek(flag.names).value_or("");
    for (char& letter : algorithm)
      letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    // EAGLE runs the model's own MTP layer unless it is given another.
    if (algorithm == "EAGLE" && !arguments_.peek(kModel)) algorithm = "NEXTN";
    const std::optional<std::string_view> kind = flag.ours(algorithm);
    if (!kind) return;
    arguments_.take(flag.names);
    take_if("--speculative-eagle-topk", "1");
    const auto verified = arguments_.take_integer("--speculative-num-draft-tokens");
    const auto steps = arguments_.take_integer("--speculative-num-steps");
    const bool is_chain = kind == "mtp" || kind == "eagle3" || kind == "draft_model";
    if (!verified && !steps)
      fail_usage("--server-command: add --speculative-num-draft-tokens, which the server logs");
    set_drafter(*kind, steps && (is_chain || !verified) ? *steps : verified.value_or(0) - 1,
                arguments_.take_text(kModel).value_or(""));
  }

  ServerArguments& arguments_;
  std::vector<Role> roles_;
  Value& document_;
};

}  // namespace

std::optional<Role> declared_role(ServerArguments arguments) {
  const std::string mode = arguments.peek("--disaggregation-mode").value_or("");
  const std::string kv_role = member(arguments.take_object(kTransferConfig), "kv_role");
  if (mode == "prefill" || kv_role == "kv_producer") return Role::kPrefill;
  if (mode == "decode" || kv_role == "kv_consumer") return Role::kDecode;
  return std::nullopt;
}

void write_keys(ServerArguments& arguments, std::vector<Role> roles, Value& document) {
  CommandReader(arguments, std::move(roles), document).read();
}

}  // namespace servecast::config
