#include "cluster/cache_feed.h"

#include <algorithm>

#include "routing/router.h"

namespace servecast::cluster {

using routing::TargetId;

/// One cache, and its events on their way. Their edges are retained.
class CacheFeed::Source final : public kv::Listener {
 public:
  Source(CacheFeed& feed, TargetId target, kv::Tier tier, kv::Listener* next)
      : feed_(feed), target_(target), tier_(tier), next_(next) {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source() override { disconnect(); }

  bool is(TargetId target) const { return target_ == target; }
  bool is(TargetId target, kv::Tier tier) const { return target_ == target && tier_ == tier; }

  void on_store(const kv::BlockRange& blocks, std::optional<workload::RequestId> request) override {
    if (next_) next_->on_store(blocks, request);
    const auto sender = request ? feed_.senders_.find(*request) : feed_.senders_.end();
    if (sender == feed_.senders_.end()) {
      add({blocks, target_, tier_});
      return;
    }
    // An engine stores output as it goes, so by the time that a prompt can have it the router
    // knows. A stretch stores it only at the end, which a delay would show.
    const std::int32_t output = std::clamp(sender->second.shared_blocks, blocks.begin, blocks.end);
    if (output > blocks.begin)
      add({{blocks.edge, blocks.begin, output}, target_, tier_, true, sender->second.session});
    if (output < blocks.end && is_connected_)
      feed_.router_.index().apply({{blocks.edge, output, blocks.end}, target_, tier_});
  }

  void on_evict(const kv::BlockRange& blocks) override {
    if (next_) next_->on_evict(blocks);
    add({blocks, target_, tier_, false});
  }

  void publish(Time at) {
    if (published_ == events_.size()) return;
    Time read = at + feed_.lag_;
    if (feed_.interval_ != Duration{})
      read += (feed_.interval_ - read.time_since_epoch() % feed_.interval_) % feed_.interval_;
    for (; published_ < events_.size(); ++published_) events_[published_].read = read;
    deliver(at);
  }

  void deliver(Time now) {
    for (; delivered_ < published_ && events_[delivered_].read <= now; ++delivered_) {
      feed_.router_.index().apply(events_[delivered_].event);
      feed_.tree_.release(events_[delivered_].event.blocks.edge);
    }
    if (2 * delivered_ <= events_.size()) return;
    events_.erase(events_.begin(), events_.begin() + static_cast<std::ptrdiff_t>(delivered_));
    published_ -= delivered_;
    delivered_ = 0;
  }

  void disconnect() {
    for (; delivered_ < events_.size(); ++delivered_)
      feed_.tree_.release(events_[delivered_].event.blocks.edge);
    published_ = delivered_;
    is_connected_ = false;
  }

 private:
  struct Sent {
    routing::CacheEvent event;
    Time read{};
  };

  void add(const routing::CacheEvent& event) {
    if (!is_connected_) return;
    feed_.tree_.retain(event.blocks.edge);
    events_.push_back({event});
    if (tier_ != kv::Tier::kGpu) publish(feed_.now_);
  }

  CacheFeed& feed_;
  TargetId target_;
  kv::Tier tier_;
  kv::Listener* next_;
  bool is_connected_ = true;
  std::vector<Sent> events_;
  std::size_t delivered_ = 0;
  std::size_t published_ = 0;
};

CacheFeed::CacheFeed(routing::Router& router, workload::PrefixTree& tree, const Time& now,
                     Duration lag, Duration interval)
    : router_(router), tree_(tree), now_(now), lag_(lag), interval_(interval) {}

CacheFeed::~CacheFeed() = default;

kv::Listener* CacheFeed::tap(TargetId rank, kv::Tier tier, bool is_shared, kv::Listener* next) {
  const TargetId target = is_shared ? routing::BlockSets::kEveryone : rank;
  const auto hears_it = [&](const auto& source) { return source->is(target, tier); };
  if (is_shared && std::ranges::any_of(sources_, hears_it)) return next;
  Source* source = sources_.emplace_back(std::make_unique<Source>(*this, target, tier, next)).get();
  if (tier == kv::Tier::kGpu) {
    if (rank >= gpus_.size()) gpus_.resize(rank + 1);
    gpus_[rank] = source;
  }
  return source;
}

void CacheFeed::expect(workload::RequestId id, std::int32_t shared_blocks, std::uint64_t session) {
  if (takes_time() || router_.index().follows_sessions()) senders_[id] = {shared_blocks, session};
}

void CacheFeed::publish(TargetId rank, Time at) { gpus_[rank]->publish(at); }

void CacheFeed::deliver() {
  if (!takes_time()) return;
  for (const auto& source : sources_) source->deliver(now_);
}

void CacheFeed::disconnect(TargetId rank) {
  for (const auto& source : sources_)
    if (source->is(rank)) source->disconnect();
}

}  // namespace servecast::cluster
