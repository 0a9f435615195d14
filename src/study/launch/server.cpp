#include "study/launch/server.h"

#include <array>

#include "base/error.h"
#include "study/launch/options.h"
#include "study/value_json.h"

namespace servecast::study::launch {
namespace {

/// Puts what the pool ran with in place of `max` and of an inferred format.
void spell_out(const config::Engine& engine, const config::Worker& worker, const Pool& pool,
               const std::optional<model::KvFormat>& declared, Settings& settings) {
  if (pool.context_length != kNoContextLimit)
    settings.put(worker.key("context_length"), config::Value::of_integer(pool.context_length));
  if (!pool.setup) return;
  const model::KvFormat simulated = pool.setup->model.precision.kv;
  const std::string key = worker.key("timing.kvcache_quant_mode");
  if (simulated != declared.value_or(model::KvFormat::kBf16)) {
    settings.put(key, config::Value::of_text(std::string(model::name_of(simulated))));
  } else if (engine.backend == Backend::kTrtllm) {
    // Its `auto`, the checkpoint's format, is the only name that it has for 16 bits.
    settings.take(key);
    settings.take("engine.kvcache_quant_mode");
  }
}

Server make_server(const config::Engine& engine, const config::Worker& worker, const Pool& pool,
                   Settings& settings) {
  Server server{.backend = engine.backend,
                .role = worker.role,
                .model = "",
                .hardware = engine.hardware_of(worker),
                .replicas = worker.parallelism.replicas,
                .gpus = pool.gpus_per_worker()};
  if (pool.setup) server.gpus_per_node = pool.setup->gpu.gpus_per_node;
  server.nodes = ceil_div(server.gpus, server.gpus_per_node);
  while (server.gpus % server.nodes != 0) ++server.nodes;  // each has an equal share

  spell_out(engine, worker, pool,
            pool.setup ? pool.setup->model.precision.declared_kv : std::nullopt, settings);
  const Options options{engine, worker, pool, settings, server};
  server.model = options.take_model("engine.model");
  options.take("engine.backend engine.mode engine.hardware hardware parallelism.replicas");
  constexpr std::array kWriters = {write_vllm, write_sglang, write_trtllm};
  kWriters.at(static_cast<std::size_t>(engine.backend))(options);
  return server;
}

}  // namespace

Words Server::flags() const {
  Words words;
  if (backend == Backend::kTrtllm) return words;
  for (const config::Value& option : options.items) {
    words.push_back(option.key);
    if (option.kind != config::Value::Kind::kBool)
      words.push_back(option.is_map() ? to_json(option) : option.text);
  }
  return words;
}

Words Server::command() const {
  Words words = {"trtllm-serve", model};
  if (backend == Backend::kVllm) words = {"vllm", "serve", model};
  if (backend == Backend::kSglang)
    words = {"python3", "-m", "sglang.launch_server", "--model-path", model};
  append(words, flags());
  return words;
}

std::vector<Server> make_servers(const config::Scenario& scenario, const std::vector<Pool>& pools,
                                 Settings& settings) {
  const config::Engine& engine = scenario.engine;
  if (engine.mode == config::Mode::kAfd)
    fail_usage("{}: vLLM, SGLang and TensorRT-LLM cannot put attention and FFN on separate GPUs",
               scenario.where("engine.mode"));
  if (scenario.has_encoder())
    settings.caution("There is no encoder pool here: the servers encode images themselves.");
  std::vector<Server> servers;
  servers.reserve(pools.size());
  for (std::size_t i = 0; i < pools.size(); ++i)
    servers.push_back(make_server(engine, engine.workers[i], pools[i], settings));
  return servers;
}

}  // namespace servecast::study::launch
