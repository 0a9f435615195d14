#include "study/launch/fleet.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <utility>

#include "study/launch/router.h"

namespace servecast::study::launch {
namespace {

using config::Role;
using config::Value;

/// A worker's place. Its ports follow from its first GPU, so those of one node differ.
struct Replica {
  const Server* server;
  std::string name;
  int node;  // the first, if it takes several
  int first_gpu;

  // SGLang also takes a few ports at a fixed distance from this one.
  int port() const { return 8100 + 10 * first_gpu; }
  int nixl_port() const { return 5600 + first_gpu; }
  int bootstrap_port() const { return 18998 + first_gpu; }
};

std::string node_address(int node) { return fmt::format("${{NODE{}}}", node); }

class FleetBuilder {
 public:
  FleetBuilder(const std::vector<Server>& servers, const Site& site, Settings& settings)
      : site_(site), settings_(settings) {
    for (const Server& server : servers) place(server);
  }

  Fleet build() && {
    for (const Replica& replica : replicas_) {
      // MPI starts TensorRT-LLM on the other nodes.
      const int parts = replica.server->backend == Backend::kTrtllm ? 1 : replica.server->nodes;
      for (int part = 0; part < parts; ++part) fleet_.processes.push_back(process(replica, part));
    }
    if (replicas_.size() > 1) add_router();
    return std::move(fleet_);
  }

 private:
  /// Fills each node in turn. A worker of several nodes has them to itself.
  void place(const Server& server) {
    for (int i = 0; i < server.replicas; ++i) {
      const bool fits = fleet_.nodes() > 0 && fleet_.hardware.back() == server.hardware &&
                        gpus_used_ + server.gpus <= server.gpus_per_node;
      if (!fits) {
        fleet_.hardware.insert(fleet_.hardware.end(), server.nodes, server.hardware);
        gpus_used_ = 0;
      }
      replicas_.push_back({&server, fmt::format("{}-{}", server.name(), i),
                           fleet_.nodes() - server.nodes, gpus_used_});
      gpus_used_ += server.gpus;
    }
  }

  bool is_bridged() const { return site_.in_containers && fleet_.nodes() == 1; }
  std::string front_host() const { return is_bridged() ? "0.0.0.0" : std::string(kLoopback); }
  std::string address(const Replica& replica, int part = 0) const {
    if (fleet_.nodes() > 1) return node_address(replica.node + part);
    return is_bridged() ? replica.name : std::string(kLoopback);
  }
  std::string config_file(std::string_view name) const {
    return fmt::format("{}/{}.yaml", site_.config_folder, name);
  }

  Process process(const Replica& replica, int part) const {
    const Server& server = *replica.server;
    Process process{.name = part == 0 ? replica.name : fmt::format("{}-{}", replica.name, part),
                    .server = &server,
                    .node = replica.node + part,
                    .gpus = std::vector<int>(server.gpus / server.nodes),
                    .is_front = replicas_.size() == 1 && part == 0};
    std::iota(process.gpus.begin(), process.gpus.end(), replica.first_gpu);
    Words& arguments = process.arguments;
    const bool is_local = process.is_front || is_bridged();
    arguments = {"--host", is_local ? front_host() : address(replica, part), "--port",
                 std::to_string(process.is_front ? kFrontPort : replica.port())};
    if (server.nodes > 1) join_nodes(replica, part, process);
    if (server.backend == Backend::kTrtllm)
      append(arguments, {"--config", config_file(server.name())});
    if (server.backend == Backend::kSglang && server.role == Role::kPrefill)
      append(arguments,
             {"--disaggregation-bootstrap-port", std::to_string(replica.bootstrap_port())});
    if (server.backend == Backend::kVllm && server.role != Role::kAggregated)
      process.environment = {{"VLLM_NIXL_SIDE_CHANNEL_HOST", address(replica, part)},
                             {"VLLM_NIXL_SIDE_CHANNEL_PORT", std::to_string(replica.nixl_port())}};
    return process;
  }

  static void join_nodes(const Replica& replica, int part, Process& process) {
    const Server& server = *replica.server;
    const std::string head = node_address(replica.node);
    Words& arguments = process.arguments;
    if (server.backend == Backend::kTrtllm) {
      Words hosts;
      for (int i = 0; i < server.nodes; ++i)
        hosts.push_back(fmt::format("{}:{}", node_address(replica.node + i), process.gpus.size()));
      process.launcher = {"mpirun",
                          "-n",
                          std::to_string(server.gpus),
                          "-H",
                          fmt::to_string(fmt::join(hosts, ",")),
                          "trtllm-llmapi-launch"};
      return;
    }
    if (server.backend == Backend::kSglang) {
      append(arguments, {"--dist-init-addr", head + ":29500"});
    } else {
      if (part > 0) arguments = {"--headless"};
      append(arguments, {"--master-addr", head});
    }
    append(arguments,
           {"--nnodes", std::to_string(server.nodes), "--node-rank", std::to_string(part)});
  }

  void add_router() {
    const Server& first = *replicas_.front().server;
    const bool hands_off = first.role != Role::kAggregated;
    Process router{.name = "router", .is_front = true};
    if (first.backend == Backend::kTrtllm && hands_off) {
      router.arguments = {"trtllm-serve", "disaggregated", "-c", config_file(router.name)};
      fleet_.router_config = trtllm_router_config();
    } else {
      router.arguments = router_command(first.backend == Backend::kSglang, hands_off);
    }
    fleet_.processes.push_back(std::move(router));
  }

  Words router_command(bool is_sglang, bool hands_off) const {
    Words words = {"vllm-router"};
    if (is_sglang) words = {"python3", "-m", "sglang_router.launch_router"};
    append(words, {"--host", front_host(), "--port", std::to_string(kFrontPort)});
    append(words, {"--prometheus-host", std::string(kLoopback)});
    append(words, gateway_flags(settings_));
    append(words, {"--worker-startup-timeout-secs", "3600"});
    if (!hands_off) words.emplace_back("--worker-urls");
    if (hands_off)
      words.emplace_back(is_sglang ? "--pd-disaggregation" : "--vllm-pd-disaggregation");
    for (const Replica& replica : replicas_) {
      if (hands_off) words.push_back("--" + replica.server->name());
      words.push_back(fmt::format("http://{}:{}", address(replica), replica.port()));
      if (is_sglang && replica.server->role == Role::kPrefill)
        words.push_back(std::to_string(replica.bootstrap_port()));
    }
    return words;
  }

  Value trtllm_router_config() const {
    Value config = Value::map();
    config.set("hostname", Value::of_text(front_host()));
    config.set("port", Value::of_integer(kFrontPort));
    for (const Role role : {Role::kPrefill, Role::kDecode}) {
      Value urls = Value::list();
      for (const Replica& replica : replicas_)
        if (replica.server->role == role)
          urls.items.push_back(
              Value::of_text(fmt::format("{}:{}", address(replica), replica.port())));
      Value& pool = config.set(role == Role::kPrefill ? "context_servers" : "generation_servers",
                               Value::map());
      pool.set("num_instances", Value::of_integer(std::ssize(urls.items)));
      pool.set("urls", std::move(urls));
    }
    return config;
  }

  const Site& site_;
  Settings& settings_;
  std::vector<Replica> replicas_;
  int gpus_used_ = 0;  // of the last node
  Fleet fleet_;
};

}  // namespace

Fleet make_fleet(const std::vector<Server>& servers, const Site& site, Settings& settings) {
  return FleetBuilder(servers, site, settings).build();
}

}  // namespace servecast::study::launch
