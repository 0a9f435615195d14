#include "report/kv_events.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "base/error.h"

namespace servecast::report {
namespace {

// By `engine::Role` and by `kv::Tier`.
constexpr std::array<std::string_view, 3> kRoles = {R"("aggregated")", R"("prefill")",
                                                    R"("decode")"};
constexpr std::array<std::string_view, 3> kTiers = {"", R"("host_pinned")", R"("disk")"};

}  // namespace

/// One tier of one rank.
class KvEventWriter::Source final : public kv::Listener {
 public:
  Source(KvEventWriter& writer, RankState& of_rank, kv::Tier in_tier, Tokens block_size)
      : state(of_rank),
        tier(in_tier),
        queue(in_tier != kv::Tier::kGpu && writer.now_ != nullptr),
        writer_(writer),
        block_size_(block_size) {}

  void on_store(const kv::BlockRange& blocks, std::optional<workload::RequestId> request) override {
    if (is_gone) return;
    writer_.blocks_stored_ += blocks.size();
    if (writer_.blocks_stored_ > kMaxCapturedBlocks)
      fail_run(
          "the caches store more than {} blocks, the most whose KV events can be captured; use "
          "fewer requests or a larger kv_cache.block_size",
          kMaxCapturedBlocks);
    queue.store(hasher(), blocks, request);
    publish_if_below_gpu();
  }

  void on_evict(const kv::BlockRange& blocks) override {
    if (is_gone) return;
    queue.evict(hasher(), blocks);
    publish_if_below_gpu();
  }

  RankState& state;
  kv::Tier tier;
  kv::EventQueue queue;
  bool is_gone = false;  ///< its worker has stopped; a tier may outlast that

 private:
  kv::BlockHasher& hasher() {
    return writer_.hashers_.try_emplace(block_size_, *writer_.tree_, block_size_).first->second;
  }
  void publish_if_below_gpu() {
    if (tier != kv::Tier::kGpu) writer_.publish(*this, *writer_.now_);
  }

  KvEventWriter& writer_;
  Tokens block_size_;
};

KvEventWriter::KvEventWriter(const cluster::Deployment& deployment,
                             const decltype(Prediction::identity)& identity, const Sink& sink)
    : identity_(identity),
      json_(sink),
      block_size_(deployment.serving.engine.block_size),
      prefill_block_size_(deployment.first().engine.block_size) {}

KvEventWriter::~KvEventWriter() = default;

void KvEventWriter::finish(Time end) {
  for (const auto& source : sources_) publish(*source, std::max(end, published_at_));
  json_.flush();
}

void KvEventWriter::on_start(workload::PrefixTree& tree, const Time& now) {
  tree_ = &tree;
  now_ = &now;
}

kv::Listener* KvEventWriter::listen(const cluster::Rank& rank, kv::Tier tier) {
  RankState& state = ranks_.try_emplace({rank.role, rank.index}, RankState{rank}).first->second;
  sources_.push_back(std::make_unique<Source>(
      *this, state, tier, rank.role == engine::Role::kPrefill ? prefill_block_size_ : block_size_));
  if (tier == kv::Tier::kGpu) state.gpu = sources_.back().get();
  return sources_.back().get();
}

void KvEventWriter::on_arrival(const workload::Request& request) {
  turns_.emplace_back();
  if (request.has_session) turns_.back() = {request.session, request.turn};
}

void KvEventWriter::on_pass_end(const cluster::Rank& rank, const engine::Pass& /*pass*/,
                                FineTime /*end*/, FineTime /*received*/) {
  publish(*ranks_.at({rank.role, rank.index}).gpu, *now_);
}

void KvEventWriter::on_worker(const cluster::WorkerChange& change) {
  if (!change.stops()) return;
  for (const auto& source : sources_) {
    const cluster::Rank& rank = source->state.rank;
    if (source->is_gone || rank.role != change.role || rank.target.worker != change.worker)
      continue;
    source->is_gone = true;
    source->queue = kv::EventQueue();
    begin_event(*source, change.at);
    json_.key("cleared").raw("{}");
    end_event();
  }
}

void KvEventWriter::publish(Source& source, Time at) {
  published_at_ = at;
  for (const kv::Event& event : source.queue.take()) {
    begin_event(source, at);
    if (event.kind == kv::Event::Kind::kStored) {
      write_stored(event, source.tier);
    } else {
      write_removed(event);
    }
    end_event();
  }
}

void KvEventWriter::begin_event(Source& source, Time at) {
  published_at_ = at;
  const cluster::Rank& rank = source.state.rank;
  json_.open('{');
  json_.key("at_ms").ms(at);
  json_.key("role").raw(kRoles[static_cast<std::size_t>(rank.role)]);
  json_.key("worker_id").integer(rank.target.worker);
  json_.key("dp_rank").integer(rank.target.dp_rank);
  json_.key("event_id").integer(source.state.events++);
  if (source.tier != kv::Tier::kGpu)
    json_.key("tier").raw(kTiers[static_cast<std::size_t>(source.tier)]);
  json_.key("data").open('{');
}

void KvEventWriter::end_event() {
  json_.close('}');
  json_.close('}');
  json_.raw("\n");
}

void KvEventWriter::write_stored(const kv::Event& event, kv::Tier tier) {
  json_.key("stored").open('{');
  json_.key("parent_hash");
  if (event.parent) {
    write_hash(*event.parent);
  } else {
    json_.null();
  }
  // There a block may land before its parent.
  if (tier != kv::Tier::kGpu) json_.key("start_position").integer(event.first_block);
  if (const std::optional<Turn> turn = event.request ? turns_[*event.request] : std::nullopt)
    json_.key("session_id").raw(json_string(identity_(turn->session, turn->turn).session));
  json_.key("blocks").open('[');
  for (const kv::BlockHash& hash : event.blocks) {
    json_.item().open('{');
    json_.key("block_hash");
    write_hash(hash.block);
    json_.key("tokens_hash");
    write_hash(hash.tokens);
    json_.close('}');
  }
  json_.close(']');
  json_.close('}');
}

void KvEventWriter::write_removed(const kv::Event& event) {
  json_.key("removed").open('{');
  json_.key("block_hashes").open('[');
  for (const kv::BlockHash& hash : event.blocks) {
    json_.item();
    write_hash(hash.block);
  }
  json_.close(']');
  json_.close('}');
}

void KvEventWriter::write_hash(std::uint64_t hash) {
  const fmt::format_int digits(hash);
  json_.raw({digits.data(), digits.size()});
}

}  // namespace servecast::report
