#include "routing/bookings.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <utility>

#include "base/error.h"

namespace servecast::routing {

using workload::RequestId;

struct Bookings::Entry : Booking {
  std::int32_t own_blocks = 0;  // those of its prompt that no other request held
  double output_blocks = 0;     // what its progress adds to `Load::blocks`, or takes off
};

struct Bookings::Entries : boost::unordered_flat_map<RequestId, Entry> {};

Bookings::Bookings(const config::Router& keys, const Fleet& fleet, bool counts_blocks,
                   workload::PrefixTree& tree)
    : tree_(tree),
      fleet_(fleet),
      counts_blocks_(counts_blocks && fleet.stage != Stage::kPrefill),
      // A decode rank may have been sent a copy of every prompt.
      shares_blocks_(counts_blocks_ && keys.assume_kv_reuse && fleet.stage != Stage::kDecode),
      counts_output_(counts_blocks_ && keys.track_output_blocks),
      drains_(keys.prefill_load_model != config::PrefillLoadModel::kNone &&
              fleet.stage != Stage::kDecode),
      entries_(std::make_unique<Entries>()),
      held_(tree) {}

Bookings::~Bookings() {
  for (const auto& [id, entry] : *entries_) tree_.release(entry.call.prompt.edge);
}

Load& Bookings::load(TargetId target) {
  if (target >= loads_.size()) {
    loads_.resize(target + 1);
    in_use_.resize(target + 1);
    if (drains_) backlogs_.resize(target + 1);
  }
  return loads_[target];
}

Booking* Bookings::find(RequestId id) {
  const auto found = entries_->find(id);
  return found == entries_->end() ? nullptr : &found->second;
}

std::vector<RequestId> Bookings::placed_by(Time time, TargetId target) const {
  std::vector<RequestId> ids;
  for (const auto& [id, entry] : *entries_)
    if (entry.placed <= time && (target == kNoTarget || entry.target == target)) ids.push_back(id);
  std::ranges::sort(ids);
  return ids;
}

void Bookings::drain(Time now) {
  for (TargetId target = 0; target < backlogs_.size(); ++target) {
    Duration worked = now - backlogs_[target].since;
    double tokens = 0;
    for (const Backlog::Prefill& prefill : backlogs_[target].prefills) {
      if (worked < prefill.takes)
        tokens += prefill.tokens * (1 - to_ms(worked) / to_ms(prefill.takes));
      worked -= std::min(worked, prefill.takes);
    }
    loads_[target].prefill_tokens = std::llround(tokens);
  }
}

void Bookings::match(Parts prompt, View& view) {
  if (shares_blocks_) {
    std::ranges::fill(in_use_, 0);
    held_.follow(prompt, in_use_, 0);
  }
  view.in_use = in_use_;
}

void Bookings::add(const Booking& booking, Parts prompt) {
  const Call& call = booking.call;
  const auto [place, is_new] = entries_->try_emplace(call.id, Entry{booking});
  ensure(is_new, "a request has ended before it is placed again");
  tree_.retain(call.prompt.edge);
  Load& own = loads_[booking.target];
  ++own.requests;
  ++own.prefilling;
  own.prefill_tokens += booking.uncached;
  own.prompt_tokens += call.prompt.length;
  if (counts_blocks_)
    own.blocks += place->second.own_blocks =
        shares_blocks_ ? held_.add(booking.target, prompt) : call.prompt.length / fleet_.block_size;
  if (!drains_) return;
  Backlog& backlog = backlogs_[booking.target];
  if (backlog.prefills.empty()) backlog.since = booking.placed;
  const Tokens cached = std::min(call.prompt.length - booking.uncached, call.prompt.length - 1);
  backlog.prefills.push_back(
      {call.id, booking.uncached, fleet_.prefill_time(cached, call.prompt.length)});
}

const Booking* Bookings::add_tokens(RequestId id, Tokens count, Time now) {
  const auto found = entries_->find(id);
  if (found == entries_->end()) return nullptr;
  Entry& entry = found->second;
  entry.generated += count;
  if (counts_output_) count_output(entry);
  if (entry.first_token != kNever) return nullptr;
  end_prefill(entry, now);
  entry.first_token = now;
  return &entry;
}

void Bookings::remove(RequestId id, Time now) {
  const auto found = entries_->find(id);
  const Entry& entry = found->second;
  const workload::Path prompt = entry.call.prompt;
  if (entry.first_token == kNever) end_prefill(entry, now);
  Load& own = loads_[entry.target];
  own.prompt_tokens -= prompt.length;
  std::int32_t freed = entry.own_blocks;
  if (shares_blocks_) {
    kv::split_by_edge(tree_, fleet_.block_size, {prompt.edge, 0, prompt.length / fleet_.block_size},
                      parts_);
    freed = held_.remove(entry.target, parts_);
  }
  // Fractions must not leave an idle target with a cost that breaks ties.
  own.blocks = --own.requests == 0 ? 0 : own.blocks - freed - entry.output_blocks;
  tree_.release(prompt.edge);
  entries_->erase(found);
}

void Bookings::end_prefill(const Booking& booking, Time now) {
  Load& own = loads_[booking.target];
  --own.prefilling;
  own.prefill_tokens -= booking.uncached;
  if (!drains_) return;
  Backlog& backlog = backlogs_[booking.target];
  const auto prefill = std::ranges::find(backlog.prefills, booking.call.id, &Backlog::Prefill::id);
  if (prefill == backlog.prefills.begin()) backlog.since = now;
  backlog.prefills.erase(prefill);
}

// With a hint, the blocks that only this request holds fade as it nears its end.
void Bookings::count_output(Entry& entry) {
  const Call& call = entry.call;
  const std::int32_t crossed = (call.prompt.length + entry.generated) / fleet_.block_size -
                               call.prompt.length / fleet_.block_size;
  const double weight =
      call.hints.output_tokens > 0
          ? std::max(0.0, 1 - static_cast<double>(entry.generated) / call.hints.output_tokens)
          : 1;
  const double blocks = weight * (crossed + entry.own_blocks) - entry.own_blocks;
  loads_[entry.target].blocks += blocks - std::exchange(entry.output_blocks, blocks);
}

}  // namespace servecast::routing
