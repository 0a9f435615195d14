#include "live/stack/monitoring.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "base/spelling.h"
#include "io/cell.h"
#include "io/text_file.h"
#include "live/http/url.h"
#include "live/stack/monitoring_files.h"

namespace servecast::live::stack {
namespace {

constexpr int kUsualPrometheusPort = 9090;
constexpr int kUsualGrafanaPort = 3000;
constexpr const char* kStoredMetrics = "prometheus-data";
constexpr const char* kPasswordFile = "grafana-password";

Launch plan_prometheus(const std::string& program, const StateFolder& folder, int port) {
  const std::string address = fmt::format("{}:{}", kLoopback, port);
  return {{Part::Kind::kPrometheus, "prometheus", "http://" + address},
          {{program, "--config.file", folder.path() / "monitoring/prometheus.yml",
            "--storage.tsdb.path", folder.path() / kStoredMetrics, "--storage.tsdb.retention.time",
            "7d", "--web.listen-address", address}}};
}

/// Where its pages and defaults are: above the program in an archive, or as packages put them.
std::string grafana_home(const std::string& program) {
  if (const char* home = std::getenv("GF_PATHS_HOME")) return home;
  std::error_code ignored;
  const auto prefix = std::filesystem::canonical(program, ignored).parent_path().parent_path();
  return exists(prefix / "conf/defaults.ini", ignored) ? prefix : prefix / "share/grafana";
}

/// Grafana takes it only when it makes its database, so it stays the same for a folder.
std::string grafana_password(const StateFolder& folder) {
  if (std::error_code ignored; !exists(folder.path() / kPasswordFile, ignored)) {
    std::random_device random;
    folder.write(kPasswordFile,
                 fmt::format("{:08x}{:08x}{:08x}{:08x}\n", random(), random(), random(), random()));
  }
  return std::string(io::trim(io::read_text_file(folder.path() / kPasswordFile)));
}

Launch plan_grafana(const std::string& program, const StateFolder& folder, int port,
                    const std::string& prometheus_url) {
  const std::filesystem::path data = folder.path() / "grafana-data";
  return {{Part::Kind::kGrafana, "grafana", fmt::format("http://{}:{}", kLoopback, port)},
          {{program, "server", "--homepath", grafana_home(program)},
           {{"GF_SERVER_HTTP_ADDR", kLoopback},
            {"GF_SERVER_HTTP_PORT", std::to_string(port)},
            {"GF_SECURITY_ADMIN_PASSWORD", grafana_password(folder)},
            {"GF_ANALYTICS_REPORTING_ENABLED", "false"},
            {"GF_ANALYTICS_CHECK_FOR_UPDATES", "false"},
            {"GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES", "false"},
            {"GF_LOG_MODE", "console"},
            {"GF_PATHS_DATA", data},
            {"GF_PATHS_LOGS", data / "log"},
            {"GF_PATHS_PLUGINS", data / "plugins"},
            {"GF_PATHS_PROVISIONING", folder.path() / "monitoring/grafana/provisioning"},
            {"SERVECAST_DASHBOARDS", folder.path() / "monitoring/grafana/dashboards"},
            {"SERVECAST_PROMETHEUS_URL", prometheus_url}}}};
}

}  // namespace

std::vector<Launch> plan_monitoring(const Options& options, std::span<const Part> running,
                                    const StateFolder& folder, Ports& ports) {
  if (!options.has_monitoring) return {};
  for (const auto& [name, text] : monitoring_files())
    folder.write(fmt::format("monitoring/{}", name), text);
  if (!running.empty()) {
    options.tell("note: The monitoring that was kept goes on, on its ports.");
    return {};
  }
  const auto find = [&](const char* name, std::optional<int> port) {
    const std::optional<std::string> program = find_executable(name);
    if (!program && port) fail_usage("a port was given that needs {}, which is not on PATH", name);
    if (!program) options.tell(fmt::format("note: {} is not on PATH, so it is left out.", name));
    return program;
  };
  const auto claim = [&](const char* flag, std::optional<int> given, int usual) {
    return given ? ports.claim(flag, *given) : ports.prefer(flag, options.usual_port(usual));
  };
  const std::optional<std::string> prometheus =
      find("prometheus", options.prometheus_port ? options.prometheus_port : options.grafana_port);
  if (!prometheus) return {};
  std::vector<Launch> launches = {
      plan_prometheus(*prometheus, folder,
                      claim("--prometheus-port", options.prometheus_port, kUsualPrometheusPort))};
  if (const std::optional<std::string> grafana = find("grafana", options.grafana_port))
    launches.push_back(plan_grafana(
        *grafana, folder, claim("--grafana-port", options.grafana_port, kUsualGrafanaPort),
        launches.front().part.url));
  return launches;
}

void write_targets(std::span<const Part> parts, const StateFolder& folder) {
  std::vector<std::string> groups;
  for (const Part& part : parts)
    if (!part.is_monitoring())
      groups.push_back(fmt::format(R"({{"labels": {{"job": "{}"}}, "targets": ["{}"]}})",
                                   part.kind == Part::Kind::kRouter ? "router" : "worker",
                                   http::Url::parse(part.url).authority()));
  folder.write("monitoring/targets/stack.json", fmt::format("[{}]\n", fmt::join(groups, ",\n ")));
}

void clear_stored_metrics(const StateFolder& folder) {
  const std::filesystem::path stored = folder.path() / kStoredMetrics;
  std::error_code error;
  remove_all(stored, error);
  if (error) fail_run("cannot remove {}: {}", printable(stored.string()), error.message());
}

}  // namespace servecast::live::stack
