#include <fmt/format.h>

#include <array>
#include <utility>

#include "base/error.h"
#include "config/yaml.h"
#include "study/launch/fleet.h"
#include "study/launch/targets.h"
#include "study/value_json.h"

namespace servecast::study::launch {
namespace {

using config::Value;

constexpr const char* kConfigFolder = "/etc/servecast";
constexpr std::array kImages = {"vllm/vllm-openai:v0.28.0", "lmsysorg/sglang:v0.5.21",
                                "nvcr.io/nvidia/tensorrt-llm/release:1.3.0rc29"};

Value list_of(Value item) {
  Value list = Value::list();
  list.items.push_back(std::move(item));
  return list;
}

Value gpu_reservation(const Process& process) {
  Words ids;
  for (const int gpu : process.gpus) ids.push_back(std::to_string(gpu));
  Value device = Value::map();
  device.set("driver", Value::of_text("nvidia"));
  device.set("device_ids", literal_list(ids));
  device.set("capabilities", literal_list({"gpu"}));
  return list_of(std::move(device));
}

Value volumes(const Server& server) {
  Value list = list_of(Value::of_text("${HF_HOME:-~/.cache/huggingface}:/root/.cache/huggingface"));
  for (const std::string& folder : server.folders) {
    Value& mount = list.items.emplace_back(Value::map());
    mount.set("type", Value::of_text("bind"));
    mount.set("source", Value::of_text(double_dollars(folder)));
    mount.set("target", Value::of_text(double_dollars(folder)));
    mount.set("read_only", Value::of_bool(true));
  }
  return list;
}

Value config_mount(const std::string& name) {
  Value mount = Value::map();
  mount.set("source", Value::of_text(name));
  mount.set("target", Value::of_text(fmt::format("{}/{}.yaml", kConfigFolder, name)));
  return list_of(std::move(mount));
}

void add_worker(const Process& process, Value& service) {
  const Server& server = *process.server;
  if (server.backend == Backend::kVllm) service.set("entrypoint", Value::list());
  if (server.backend == Backend::kTrtllm) service.set("configs", config_mount(server.name()));
  service.set("ipc", Value::of_text("host"));
  Value& environment = service.set("environment", literal_list({"HF_TOKEN"}));
  for (const auto& [name, value] : process.environment)
    environment.items.push_back(Value::of_text(fmt::format("{}={}", name, value)));
  service.set("volumes", volumes(server));
  service.set_path("deploy.resources.reservations.devices", gpu_reservation(process));
}

/// The engines' images lack these routers.
void install_router(Backend backend, Value& service) {
  const char* package =
      backend == Backend::kSglang ? "sglang-router==0.3.2" : "vllm-router==0.1.17";
  service.set("image", Value::of_text("python:3.12-slim"));
  service.set(
      "entrypoint",
      literal_list({"sh", "-c", fmt::format("pip install {} && exec \"$@\"", package), "sh"}));
}

Value make_service(const Process& process, const Fleet& fleet, Backend backend) {
  Value service = Value::map();
  service.set("image", Value::of_text(kImages.at(static_cast<std::size_t>(backend))));
  Value& command =
      service.set("command", literal_list(process.server ? process.server->command() : Words{}));
  for (const std::string& word : process.arguments) command.items.push_back(Value::of_text(word));
  if (process.server) {
    add_worker(process, service);
  } else if (fleet.router_config.is_null()) {
    install_router(backend, service);
  } else {
    service.set("configs", config_mount(process.name));
  }
  if (fleet.nodes() > 1) {
    service.set("profiles", literal_list({fmt::format("node{}", process.node)}));
    service.set("network_mode", Value::of_text("host"));
  } else if (process.is_front) {
    service.set("ports", literal_list({fmt::format("{0}:{1}:{1}", kLoopback, kFrontPort)}));
  }
  return service;
}

}  // namespace

File write_compose(const std::vector<Server>& servers, Settings& settings) {
  const Backend backend = servers.front().backend;
  const Fleet fleet =
      make_fleet(servers, {.in_containers = true, .config_folder = kConfigFolder}, settings);
  Value services = Value::map();
  for (const Process& process : fleet.processes) {
    if (!process.launcher.empty())
      fail_usage(
          "a TensorRT-LLM worker of several nodes needs MPI, which Compose cannot start; use "
          "--target trtllm or dynamo");
    services.items.emplace_back(make_service(process, fleet, backend)).key = process.name;
  }
  Value document = Value::map();
  document.set("services", std::move(services));
  const auto add_config = [&](const std::string& name, std::string text) {
    document.set_path(fmt::format("configs.{}.content", name), Value::of_text(std::move(text)));
  };
  if (backend == Backend::kTrtllm)
    for (const Server& server : servers)
      add_config(server.name(), double_dollars(to_json(server.options)));
  if (!fleet.router_config.is_null()) add_config("router", to_json(fleet.router_config));

  if (fleet.nodes() == 1)
    return {config::to_yaml(document), "Save it as compose.yaml and run `docker compose up`."};
  return {config::to_yaml(document),
          fmt::format("Save it as compose.yaml. On node N, set NODE0 to NODE{} to the nodes' IP "
                      "addresses and run `docker compose --profile nodeN up`. Workers listen on "
                      "those addresses with no authentication.",
                      fleet.nodes() - 1)};
}

}  // namespace servecast::study::launch
