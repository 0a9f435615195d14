#include <fmt/format.h>

#include <cstdlib>
#include <memory>

#include "base/spelling.h"
#include "cli/live/commands.h"
#include "cli/live/server_options.h"
#include "cli/options.h"
#include "cli/suggestions.h"
#include "cli/terminal.h"
#include "io/text_file.h"
#include "live/route/addresses.h"
#include "live/route/proxy.h"

namespace servecast::cli {
namespace {

namespace route = live::route;

constexpr const char* kRouteExamples = R"(Examples:
  servecast route http://gpu1:8000 http://gpu2:8000 --port 9000
  servecast route --workers-file workers.txt -c tuned.yaml --record traffic.jsonl
  servecast route --router kv_router --kv-events http://gpu1:8000=tcp://gpu1:5557)";

void add_route_workers(Command& command, route::Options& options) {
  command.arguments("URL", "Workers: servers of the OpenAI API, all with the same model", 0, 4096,
                    [&](const std::string& url) {
                      route::add_worker(options.workers, route::parse_worker_url(url));
                    });
  command.group("Workers");
  command.option("--workers-file", "FILE", "More of them, a URL a line; changes take effect",
                 [&](const std::string& path) { options.workers_file = io::expand_home(path); });
  command.option("--kv-events", "URL=ENDPOINT[,REPLAY]",
                 "A worker's KV events; once for each of its ranks", [&](const std::string& text) {
                   const std::size_t equals = text.find('=');
                   if (equals == std::string::npos)
                     fail_usage(
                         "--kv-events takes URL=ENDPOINT, such as "
                         "http://gpu1:8000=tcp://gpu1:5557, not {}",
                         printable(text));
                   route::add_worker(options.workers,
                                     route::parse_worker_url(text.substr(0, equals)))
                       .sources.push_back(live::events::parse_source(text.substr(equals + 1)));
                 });
  command.option("--kv-block-size", "TOKENS", "Their KV block (default 16)",
                 [&](const std::string& text) {
                   options.block_size = integer_of("--kv-block-size", text, 1, 1 << 16);
                 });
  command.option("--kv-blocks", "N", "KV blocks of a rank; by default from its metrics",
                 [&](const std::string& text) {
                   options.blocks = integer_of("--kv-blocks", text, 1, INT32_MAX);
                 });
  command.option("--max-batched-tokens", "TOKENS", "Of one of their passes (default 8192)",
                 [&](const std::string& text) {
                   options.max_batched_tokens =
                       integer_of("--max-batched-tokens", text, 1, kMaxRequestTokens);
                 });
  if (const char* key = std::getenv("SERVECAST_WORKER_API_KEY"))
    options.worker_api_key = checked_key("SERVECAST_WORKER_API_KEY", key);
  command.option("--worker-api-key", "KEY",
                 "Sent in place of the client's key; or SERVECAST_WORKER_API_KEY",
                 [&](const std::string& key) {
                   options.worker_api_key = checked_key("--worker-api-key", key);
                 });
  add_seconds(command, "--health-interval", "Between checks of a worker (default 1)",
              options.health_interval);
  add_seconds(command, "--worker-timeout", "The longest silence of a worker (default 600)",
              options.worker_timeout);
}

void add_route_rules(Command& command, route::Options& options) {
  config::Inputs& inputs = options.inputs;
  command.group("Routing");
  command.option("--router", "POLICY", "As in predict; without -c the default is cache_aware",
                 [&](const std::string& policy) { inputs.flags.push_back({"router", policy}); });
  command.suggest([] { return flag_values("router"); });
  command.option("-c,--config", "FILE", "YAML with a router section, such as predict's",
                 [&](const std::string& path) { inputs.file = path; });
  command.option("--set", "PATH=VALUE", "Set a key, such as router.temperature; repeatable",
                 [&](const std::string& setting) { inputs.overrides.push_back(setting); });
  command.suggest(key_settings);
  command.option("--retries", "N", "Other workers to try before the first byte (default 2)",
                 [&](const std::string& text) {
                   options.retries = static_cast<int>(integer_of("--retries", text, 0, 100));
                 });
  command.option("--max-requests", "N", "In flight or queued; more get 529 (default 10000)",
                 [&](const std::string& text) {
                   options.max_requests = integer_of("--max-requests", text, 1, 10'000'000);
                 });
  command.option("--record", "FILE", "Write a trace for predict: lengths and hashes, no text",
                 [&](const std::string& path) { options.record_file = io::expand_home(path); });
}

void run_router(route::Options& options, const live::http::ServerOptions& server_options) {
  if (options.workers.empty() && !options.workers_file)
    fail_usage("name the workers: servecast route URL..., or --workers-file FILE");
  options.log = [](std::string_view line) { print_message(std::string(line) + "\n"); };
  options.key_for_checks =
      options.worker_api_key.empty() ? server_options.api_key : options.worker_api_key;
  live::Loop loop;
  live::http::Server server(loop, server_options);
  route::Proxy proxy(loop, options, server);
  proxy.await_workers();
  run_server(server);
  proxy.abandon_requests();
}

}  // namespace

void define_route(Command& command) {
  struct Arguments {
    route::Options options;
    live::http::ServerOptions server;
  };
  const auto arguments = std::make_shared<Arguments>();
  command.examples(kRouteExamples);
  add_route_workers(command, arguments->options);
  add_route_rules(command, arguments->options);
  add_server_options(command, arguments->server);
  command.on_run([arguments] { run_router(arguments->options, arguments->server); });
}

}  // namespace servecast::cli
