#include "live/serve/stand_in.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "cluster/foresight.h"
#include "live/prometheus/page.h"
#include "live/serve/answer.h"
#include "live/serve/kv_feed.h"
#include "live/serve/meters.h"
#include "report/json_report.h"

namespace servecast::live::serve {
namespace {

using Exchange = std::shared_ptr<http::Exchange>;

/// Each takes eight bytes.
constexpr std::int64_t kMostTokensInFlight = 128'000'000;

Model model_of(const config::Scenario& scenario, const study::Plan& plan,
               const StandInOptions& options) {
  Model model{.name = options.model_name.value_or(scenario.engine.model),
              .other_names = options.other_names,
              .backend = scenario.engine.backend,
              .context_length = kMostOrderTokens,
              .image_tokens = plan.image_tokens};
  for (const study::Pool& pool : plan.pools)
    model.context_length = std::min(model.context_length, pool.context_length);
  if (scenario.given("traffic.source.output_tokens") ||
      scenario.given("traffic.source.output_tokens_per_turn"))
    model.natural_output = scenario.traffic.source.mean_output();
  for (const config::RequestClass& kind : scenario.traffic.classes)
    model.classes.push_back({kind.name, kind.priority});
  return model;
}

std::string model_list(const Model& model, const std::string& root) {
  return fmt::format(R"({{"object":"list","data":[{{"id":{},"object":"model","created":{},)"
                     R"("owned_by":"servecast","root":{},"parent":null,"max_model_len":{}}}]}})",
                     report::json_string(model.name), std::time(nullptr), report::json_string(root),
                     model.context_length);
}

}  // namespace

class StandIn::State {
 public:
  State(Loop& loop, const config::Scenario& scenario, const study::Plan& plan,
        const StandInOptions& options)
      : model_(model_of(scenario, plan, options)),
        model_list_(model_list(model_, scenario.engine.model)),
        numbers_(plan.deployment),
        meters_(model_, options.speedup, numbers_, flights_),
        feed_(options.kv_events
                  ? std::make_unique<KvFeed>(loop, *options.kv_events, numbers_, flights_)
                  : nullptr),
        driver_(loop, plan.deployment, flights_,
                {.front_end = plan.front_end,
                 .speedup = options.speedup,
                 .observers = observers(),
                 .on_lateness = [this](Duration lateness) { meters_.count_lateness(lateness); }}) {}

  void add_routes(http::Server& server) {
    server.post("/v1/chat/completions",
                [this](const Exchange& exchange) { complete(exchange, true); });
    server.post("/v1/completions", [this](const Exchange& exchange) { complete(exchange, false); });
    server.get("/v1/models", [this](const Exchange& exchange) { reply(exchange, model_list_); });
    server.post("/tokenize", [this](const Exchange& exchange) {
      reply(exchange, tokenize(exchange->request, model_, vocabulary_));
    });
    server.post("/detokenize", [this](const Exchange& exchange) {
      reply(exchange, detokenize(exchange->request, model_, vocabulary_));
    });
    const auto reset = [this](const Exchange& exchange) {
      if (!driver_.empty_caches())
        throw http::Refusal(400, "the caches cannot be emptied while requests are in flight");
      reply(exchange, "{}");
    };
    server.post("/reset_prefix_cache", reset);
    server.post("/flush_cache", reset);
    server.get("/flush_cache", reset);
    const auto health = [this](const Exchange& exchange) {
      require_workers();
      reply(exchange, "{}");
    };
    server.get("/health", health, http::Server::Access::kOpen);
    serve_metrics(server, meters_.registry(), [this] { meters_.show(driver_.survey()); });
  }

  std::vector<events::Source> kv_sources() const {
    return feed_ ? feed_->sources() : std::vector<events::Source>();
  }

 private:
  static void reply(const Exchange& exchange, std::string_view json) {
    exchange->respond(200, http::kJson, json);
  }

  std::vector<cluster::Observer*> observers() {
    if (feed_) return {&meters_, feed_.get(), &numbers_};
    return {&meters_, &numbers_};
  }

  void require_workers() {
    if (!driver_.is_ready()) throw http::Refusal(503, "no worker is up");
  }

  void complete(const Exchange& exchange, bool is_chat) {
    Order order = read_order(exchange->request, is_chat, model_);
    require_workers();
    if (driver_.tokens_in_flight() > kMostTokensInFlight)
      throw http::Refusal(503, "too many tokens are in flight; try again later");
    answer(std::move(order), model_, exchange, driver_);
  }

  const Model model_;
  const std::string model_list_;
  Vocabulary vocabulary_;
  Flights flights_;
  RankNumbers numbers_;
  Meters meters_;
  std::unique_ptr<KvFeed> feed_;
  Driver driver_;
};

StandIn::StandIn(Loop& loop, http::Server& server, const config::Scenario& scenario,
                 const study::Plan& plan, const StandInOptions& options) {
  if (cluster::lacks_future(plan.deployment))
    fail_usage("eviction_policy belady must know the requests to come, which a server cannot");
  state_ = std::make_unique<State>(loop, scenario, plan, options);
  state_->add_routes(server);
}

StandIn::~StandIn() = default;

std::vector<events::Source> StandIn::kv_sources() const { return state_->kv_sources(); }

}  // namespace servecast::live::serve
