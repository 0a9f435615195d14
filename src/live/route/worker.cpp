#include "live/route/worker.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "live/route/json.h"

namespace servecast::live::route {
namespace {

constexpr Duration kCheckTimeout = std::chrono::seconds(5);
/// For the KV events of a worker that is up.
constexpr Duration kConnectPatience = std::chrono::seconds(3);
/// In a row. A refused connection needs no second opinion.
constexpr int kFailedChecksToGoDown = 3;
/// What a rank is taken to cache if neither it nor the user says.
constexpr std::int64_t kAssumedKvTokens = 1 << 20;

}  // namespace

Worker::Rank::Rank(Hub& hub, const std::string& worker, routing::TargetId its_target,
                   int its_number)
    : target(its_target),
      number(its_number),
      series(hub.meters.registry, worker, its_number, hub.meters.learner.has_value()) {}

Worker::Worker(Hub& hub, WorkerAddress address, std::uint64_t number,
               std::span<const routing::TargetId> targets, std::function<void(Worker&)> changed)
    : hub_(hub),
      address_(std::move(address)),
      name_(address_.name()),
      number_(number),
      changed_(std::move(changed)),
      series_(hub.meters.registry, name_),
      client_(hub.loop, address_.url),
      next_check_(hub.loop, [this] { get("/health", &Worker::on_health); }) {
  const bool hears_events = hub.router.index().hears_events();
  if (hears_events == address_.sources.empty())
    hub.options.log(
        hears_events
            ? fmt::format("warning: {} has no KV events, so it will seem to cache nothing", name_)
            : fmt::format("warning: the KV events of {} are not followed; for that, start the "
                          "router with --set router.use_kv_events=true",
                          name_));
  for (const routing::TargetId target : targets) {
    hub.router.lose(target, hub.loop.now());  // so that it has a load before it is opened
    Rank& rank = ranks_.emplace_back(hub, name_, target, static_cast<int>(ranks_.size()));
    if (hears_events && !address_.sources.empty()) subscribe(rank, address_.sources[rank.number]);
  }
  get("/health", &Worker::on_health);
}

Worker::~Worker() {
  for (const Rank& rank : ranks_) hub_.router.lose(rank.target, hub_.loop.now());
}

void Worker::get(std::string_view path, void (Worker::*next)(const http::Reply&)) {
  const std::string key = "Bearer " + hub_.options.key_for_checks;
  const std::array headers = {http::Header{"authorization", key}};
  client_.fetch({.target = path,
                 .headers = std::span(headers).first(hub_.options.key_for_checks.empty() ? 0 : 1),
                 .timeout = kCheckTimeout},
                [this, next](const http::Reply& reply) { (this->*next)(reply); });
}

// A check asks for /health, then /metrics, and of a worker that was not up also /v1/models.
void Worker::on_health(const http::Reply& reply) {
  if (reply.is_shortage) {
    note_shortage(reply.error);
  } else if (reply.status != 0 && reply.status < 500) {
    failed_checks_ = 0;
    has_health_page_ = reply.status != 404;  // a server without it has still answered
    check_events();
    if (has_page_ || health_ != Health::kUp) {
      get("/metrics", &Worker::on_page);
      return;
    }
  } else if (++failed_checks_ >= kFailedChecksToGoDown || reply.is_unreachable || !was_checked()) {
    mark_down(reply.status == 0 ? reply.error : fmt::format("/health gave {}", reply.status));
  }
  next_check_.after(hub_.options.health_interval);
}

void Worker::on_page(const http::Reply& reply) {
  has_page_ = reply.status != 404;
  // A page that failed must not read as an idle worker.
  if (reply.status == 200) page_ = read_worker_page(reply.body, static_cast<int>(ranks_.size()));
  if (health_ != Health::kUp) {
    get("/v1/models", &Worker::on_models);
    return;
  }
  for (const Rank& rank : ranks_)
    if (page_.load) hub_.router.on_metrics(rank.target, *page_.load);
  next_check_.after(hub_.options.health_interval);
}

void Worker::on_models(const http::Reply& reply) {
  next_check_.after(hub_.options.health_interval);
  if (reply.is_shortage) return;
  if (reply.status == 0 || (reply.status == 404 && !has_health_page_)) {
    mark_down(reply.status == 0 ? reply.error
                                : "it has neither /health nor /v1/models; check its URL");
    return;
  }
  check_key(reply.status);
  models_.clear();
  if (simdjson::dom::array models; parse_json(reply.body)["data"].get(models) == simdjson::SUCCESS)
    for (const Json model : models) models_.emplace_back(text_or_empty(model["id"]));
  for (const std::string& model : models_) hub_.meters.learn_model(model);
  const Tokens block_size = hub_.setup.fleet.block_size;
  blocks_ = page_.kv_tokens && !hub_.options.blocks
                ? *page_.kv_tokens / block_size
                : hub_.setup.blocks.value_or(kAssumedKvTokens / block_size);
  blocks_ = std::max<std::int64_t>(blocks_, 1);
  health_ = Health::kUp;
  up_at_ = hub_.loop.now();
  hub_.options.log(fmt::format("worker {} is up: {}", number_, name_));
  for (Rank& rank : ranks_)
    if (rank.mirror) rank.mirror->restore();
  if (is_listed_) open_ranks();
  changed_(*this);
}

void Worker::check_events() {
  if (health_ != Health::kUp || hub_.loop.now() - up_at_ < kConnectPatience) return;
  for (const Rank& rank : ranks_)
    if (rank.subscriber && !rank.subscriber->has_connected())
      warn_once(
          fmt::format("no KV events of {} are published at {}, so it will seem to cache nothing; "
                      "check that endpoint",
                      name_, address_.sources[rank.number].text()));
}

void Worker::check_key(int status) {
  if (status == 401 && !hub_.options.worker_api_key.empty())
    warn_once(fmt::format("{} refuses the key of --worker-api-key", name_));
}

void Worker::note_shortage(std::string_view reason) {
  warn_once(
      fmt::format("the router cannot open another connection to {}: {}; raise this machine's "
                  "limit, or lower --max-requests",
                  name_, reason));
}

void Worker::warn_once(const std::string& line) {
  if (warnings_.insert(line).second) hub_.options.log("warning: " + line);
}

void Worker::open_ranks() {
  for (const Rank& rank : ranks_) {
    hub_.router.open(rank.target, {static_cast<std::uint16_t>(rank.number),
                                   static_cast<std::uint16_t>(ranks_.size()), blocks_,
                                   hub_.setup.max_batched_tokens});
    if (page_.load) hub_.router.on_metrics(rank.target, *page_.load);
  }
}

void Worker::set_listed(bool is_listed) {
  if (std::exchange(is_listed_, is_listed) == is_listed) return;
  hub_.options.log(fmt::format("worker {} is {}: {}", number_,
                               is_listed ? "listed again" : "no longer listed", name_));
  if (takes_requests()) {
    open_ranks();
  } else {
    for (const Rank& rank : ranks_) hub_.router.close(rank.target);
  }
  changed_(*this);
}

void Worker::mark_down(std::string_view reason) {
  if (std::exchange(health_, Health::kDown) == Health::kDown) return;
  hub_.options.log(fmt::format("worker {} is down: {}: {}", number_, name_, reason));
  page_.load.reset();
  for (const Rank& rank : ranks_) hub_.router.lose(rank.target, hub_.loop.now());
  changed_(*this);
}

void Worker::subscribe(Rank& rank, const events::Source& source) {
  CacheMirror& mirror =
      rank.mirror.emplace(hub_.router.index(), hub_.tree, rank.target, hub_.setup.fleet.block_size);
  rank.subscriber.emplace(
      hub_.loop, source,
      events::Subscriber::Handlers{
          .on_batch = [this, &mirror](std::uint64_t /*number*/,
                                      const events::Batch& batch) { on_batch(mirror, batch); },
          .on_reset = [&mirror] { mirror.clear(); }});
}

void Worker::on_batch(CacheMirror& mirror, const events::Batch& batch) {
  series_.kv_events.Increment(batch.events.size());
  for (const events::Event& event : batch.events) {
    const CacheMirror::Result result = mirror.apply(event);
    if (result >= CacheMirror::Result::kUnknownParent) ++unplaced_stores_;
    if (result == CacheMirror::Result::kOtherBlockSize &&
        !std::exchange(has_warned_of_block_size_, true))
      hub_.options.log(
          fmt::format("warning: {0} has KV blocks of {1} tokens, not {2}; start the router with "
                      "--kv-block-size {1}",
                      name_, event.block_size, hub_.setup.fleet.block_size));
  }
}

void Worker::refresh_series() {
  double booked_blocks = 0;
  std::int64_t event_errors = unplaced_stores_;
  for (Rank& rank : ranks_) {
    const routing::Load& load = hub_.router.load(rank.target);
    const double blocks =
        load.blocks > 0 ? load.blocks : 1.0 * load.prompt_tokens / hub_.setup.fleet.block_size;
    booked_blocks += blocks;
    rank.series.decode_blocks.Set(blocks);
    rank.series.prefill_tokens.Set(load.prefill_tokens);
    if (rank.subscriber)
      event_errors += rank.subscriber->counts().bad_frames + rank.subscriber->counts().lost;
  }
  const double total = 1.0 * blocks_ * ranks_.size();
  const double usage = page_.load ? page_.load->kv_usage : booked_blocks / std::max(1.0, total);
  series_.up.Set(takes_requests() ? 1 : 0);
  series_.inflight.Set(requests);
  series_.total_blocks.Set(total);
  series_.active_blocks.Set(usage * total);
  series_.cache_usage.Set(usage);
  series_.hit_rate.Set(page_.hit_rate.value_or(0));
  raise_to(series_.kv_event_errors, event_errors);
}

}  // namespace servecast::live::route
