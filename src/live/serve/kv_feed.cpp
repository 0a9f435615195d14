#include "live/serve/kv_feed.h"

#include <chrono>

#include "kv/events.h"

namespace servecast::live::serve {

using events::Event;

/// The sockets of one rank.
class KvFeed::Outlet {
 public:
  Outlet(Loop& loop, const events::Publisher::Options& options, int number)
      : publisher(loop, options), number_(number) {}

  void publish(std::vector<Event> events) {
    if (events.empty()) return;
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    publisher.publish({now.count(), std::move(events), number_});
  }

  events::Publisher publisher;
  std::vector<Event> of_gpu;  // until the next pass ends

 private:
  int number_;
};

/// One tier of one rank.
class KvFeed::Tap final : public kv::Listener {
 public:
  Tap(KvFeed& feed, Outlet& outlet, kv::Tier tier, Tokens block_size)
      : feed_(feed), outlet_(outlet), tier_(tier), block_size_(block_size) {}

  void on_store(const kv::BlockRange& blocks, std::optional<workload::RequestId> request) override {
    if (is_closed_) return;
    queue_.store(hasher(), blocks, request);
    const auto flight = request ? feed_.flights_.find(*request) : feed_.flights_.end();
    for (const kv::Event& stored : queue_.take()) {
      Event event = event_of(stored, Event::Kind::kStored);
      event.parent = stored.parent;
      event.block_size = block_size_;
      const auto end = static_cast<Tokens>(stored.first_block + stored.blocks.size());
      feed_.tree_->token_ids({blocks.edge, end * block_size_}, stored.first_block * block_size_,
                             event.tokens);
      if (flight != feed_.flights_.end()) event.session = flight->second->sender.session;
      add(std::move(event));
    }
  }

  void on_evict(const kv::BlockRange& blocks) override {
    if (is_closed_) return;
    queue_.evict(hasher(), blocks);
    for (const kv::Event& removed : queue_.take()) add(event_of(removed, Event::Kind::kRemoved));
  }

  /// A tier may outlast its worker.
  void close_if_of(const Outlet& outlet) {
    if (&outlet != &outlet_) return;
    is_closed_ = true;
    queue_ = kv::EventQueue();
  }

 private:
  // A cluster makes its caches before it names its tree.
  kv::BlockHasher& hasher() {
    return feed_.hashers_.try_emplace(block_size_, *feed_.tree_, block_size_).first->second;
  }

  Event event_of(const kv::Event& change, Event::Kind kind) const {
    Event event{.kind = kind, .tier = tier_};
    for (const kv::BlockHash& hash : change.blocks) event.hashes.push_back(hash.block);
    return event;
  }

  void add(Event event) {
    if (tier_ == kv::Tier::kGpu) {
      outlet_.of_gpu.push_back(std::move(event));
    } else {
      outlet_.publish({std::move(event)});
    }
  }

  KvFeed& feed_;
  Outlet& outlet_;
  kv::Tier tier_;
  Tokens block_size_;
  kv::EventQueue queue_{/*joins_late=*/tier_ != kv::Tier::kGpu};
  bool is_closed_ = false;
};

KvFeed::KvFeed(Loop& loop, events::Publisher::Options options, RankNumbers& numbers,
               const Flights& flights)
    : loop_(loop), options_(std::move(options)), numbers_(numbers), flights_(flights) {}

KvFeed::~KvFeed() = default;

std::vector<events::Source> KvFeed::sources() const {
  std::vector<events::Source> sources;
  sources.reserve(outlets_.size());
  for (const auto& outlet : outlets_) sources.push_back(outlet->publisher.source());
  return sources;
}

void KvFeed::on_start(workload::PrefixTree& tree, const Time& /*now*/) { tree_ = &tree; }

kv::Listener* KvFeed::listen(const cluster::Rank& rank, kv::Tier tier) {
  const int number = numbers_.of(rank);
  const Tokens block_size = numbers_.pools()[number]->engine.block_size;
  return taps_.emplace_back(std::make_unique<Tap>(*this, outlet(number), tier, block_size)).get();
}

void KvFeed::on_pass_end(const cluster::Rank& rank, const engine::Pass& /*pass*/, FineTime /*end*/,
                         FineTime /*received*/) {
  Outlet& of_rank = outlet(numbers_.of(rank));
  of_rank.publish(std::exchange(of_rank.of_gpu, {}));
}

void KvFeed::on_worker(const cluster::WorkerChange& change) {
  if (!change.stops()) return;
  for (const int number : numbers_.of_worker(change.role, change.worker)) {
    for (const auto& tap : taps_) tap->close_if_of(outlet(number));
    outlet(number).of_gpu.clear();
    outlet(number).publish({{.kind = Event::Kind::kCleared}});
  }
}

KvFeed::Outlet& KvFeed::outlet(int number) {
  for (int next = static_cast<int>(outlets_.size()); next <= number; ++next) {
    const events::Source& first = options_.source;
    events::Publisher::Options options = options_;
    options.source.endpoint = events::endpoint_of_rank(first.endpoint, next);
    if (first.replay) {
      options.source.replay = events::endpoint_of_rank(*first.replay, next);
    } else if (!options.connects) {
      options.source.replay = events::spare_endpoint(options.source.endpoint);
    }
    outlets_.push_back(std::make_unique<Outlet>(loop_, options, next));
  }
  return *outlets_[number];
}

}  // namespace servecast::live::serve
