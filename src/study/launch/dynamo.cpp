#include <fmt/format.h>

#include <array>
#include <utility>

#include "config/yaml.h"
#include "study/launch/fleet.h"
#include "study/launch/router.h"
#include "study/launch/targets.h"
#include "study/value_json.h"

namespace servecast::study::launch {
namespace {

using config::Role;
using config::Value;

constexpr std::array kFrameworks = {"vllm", "sglang", "trtllm"};
constexpr std::array kImageNames = {"vllm", "sglang", "tensorrtllm"};

std::string framework(const Server& server) {
  return kFrameworks.at(static_cast<std::size_t>(server.backend));
}

Words kv_event_flags(Backend backend) {
  if (backend == Backend::kTrtllm) return {"--publish-kv-events"};
  return {"--kv-events-config",
          fmt::format(R"({{"publisher":"zmq","topic":"kv-events","endpoint":"tcp://*:20080"{}}})",
                      backend == Backend::kVllm ? R"(,"enable_kv_cache_events":true)" : "")};
}

/// The operator adds what joins the nodes of a worker.
Words worker_arguments(const Server& server, const DynamoRouter& router) {
  const bool is_sglang = server.backend == Backend::kSglang;
  Words words = {is_sglang ? "--model-path" : "--model", server.model};
  append(words, server.flags());
  if (server.backend == Backend::kTrtllm) {
    // Dynamo indexes the cache by its own flag.
    const Value* block_size = server.options.find_path("kv_cache_config.tokens_per_block");
    append(words, {"--kv-block-size", block_size->text});
    append(words, {"--override-engine-args", to_json(server.options)});
  }
  if (router.needs_kv_events && server.role != Role::kDecode)
    append(words, kv_event_flags(server.backend));
  if (server.role == Role::kAggregated) return words;
  if (is_sglang) {
    append(words, {"--disaggregation-transfer-backend", "nixl", "--host", "0.0.0.0"});
    append(words, {"--disaggregation-bootstrap-port", "30001"});
  } else {
    append(words, {"--disaggregation-mode", server.name()});
  }
  return words;
}

Value container(const Server& server, const std::string& module, const Words& arguments) {
  Value main = Value::map();
  main.set("name", Value::of_text("main"));
  main.set("image",
           Value::of_text(fmt::format("nvcr.io/nvidia/ai-dynamo/{}-runtime:1.6.1",
                                      kImageNames.at(static_cast<std::size_t>(server.backend)))));
  main.set("command", literal_list({"python3", "-m", "dynamo." + module}));
  main.set("args", literal_list(arguments));
  Value& secret = main.set("envFrom", Value::list()).items.emplace_back(Value::map());
  secret.set_path("secretRef.name", Value::of_text("hf-token-secret"));
  secret.set_path("secretRef.optional", Value::of_bool(true));
  return main;
}

Value component(const std::string& name, const std::string& type, int replicas, Value main) {
  Value component = Value::map();
  component.set("name", Value::of_text(name));
  component.set("type", Value::of_text(type));
  component.set("replicas", Value::of_integer(replicas));
  Value containers = Value::list();
  containers.items.push_back(std::move(main));
  component.set_path("podTemplate.spec.containers", std::move(containers));
  return component;
}

Value worker(const Server& server, const DynamoRouter& router) {
  Value main = container(server, framework(server), worker_arguments(server, router));
  main.set("resources", Value::map())
      .set("limits", Value::map())
      .set("nvidia.com/gpu", Value::of_text(std::to_string(server.gpus / server.nodes)));
  const std::string type = server.role == Role::kAggregated ? "worker" : server.name();
  Value pool = component(type, type, server.replicas, std::move(main));
  if (server.nodes > 1) pool.set_path("multinode.nodeCount", Value::of_integer(server.nodes));
  return pool;
}

}  // namespace

File write_dynamo(const std::vector<Server>& servers, Settings& settings) {
  const Server& first = servers.front();
  const DynamoRouter router = dynamo_router(settings);
  Words frontend = {"--http-port", std::to_string(kFrontPort)};
  append(frontend, router.flags);
  Value components = Value::list();
  components.items.push_back(
      component("frontend", "frontend", 1, container(first, "frontend", frontend)));
  for (const Server& server : servers) components.items.push_back(worker(server, router));

  Value document = Value::map();
  document.set("apiVersion", Value::of_text("nvidia.com/v1beta1"));
  document.set("kind", Value::of_text("DynamoGraphDeployment"));
  document.set_path("metadata.name", Value::of_text("servecast"));
  document.set_path("spec.backendFramework", Value::of_text(framework(first)));
  document.set_path("spec.components", std::move(components));
  return {config::to_yaml(document),
          fmt::format("Give it to `kubectl apply -f`, and reach it with `kubectl port-forward "
                      "svc/servecast-frontend {}`. If the cluster has other GPUs too, add a "
                      "nodeSelector to each podTemplate.{}",
                      kFrontPort, first.folders.empty() ? "" : " Mount the model's folder there.")};
}

}  // namespace servecast::study::launch
