#include "live/observe/tally.h"

#include <algorithm>

namespace servecast::live::observe {
namespace {

constexpr std::size_t kMostNameBytes = 256;
constexpr std::int32_t kMostGroups = 256;

}  // namespace

void Tally::add(std::size_t publisher, const events::Batch& batch) {
  for (const events::Event& event : batch.events) {
    switch (event.kind) {
      case events::Event::Kind::kStored:
        store(publisher, event);
        break;
      case events::Event::Kind::kRemoved:
        remove(publisher, event);
        break;
      case events::Event::Kind::kCleared:
        ++clears;
        forget(publisher);
        break;
      case events::Event::Kind::kUnknown:
        ++unknown_events;
    }
  }
}

void Tally::forget(std::size_t publisher) {
  std::erase_if(caches_, [&](const auto& entry) {
    const auto& [place, cache] = entry;
    if (std::get<std::size_t>(place) != publisher) return false;
    tiers.at(static_cast<std::size_t>(std::get<kv::Tier>(place))).held -= std::ssize(cache);
    for (const auto& [hash, session] : cache)
      if (session) --session->held;
    return true;
  });
}

Blocks Tally::total() const {
  Blocks sum;
  for (const Blocks& tier : tiers)
    sum = {sum.stored + tier.stored, sum.evicted + tier.evicted, sum.held + tier.held};
  return sum;
}

// A block may be stored twice; one removal undoes both.
void Tally::store(std::size_t publisher, const events::Event& event) {
  Blocks& tier = tiers.at(static_cast<std::size_t>(event.tier));
  Blocks* session = session_named(event.session.substr(0, kMostNameBytes));
  tier.stored += std::ssize(event.hashes);
  if (session) session->stored += std::ssize(event.hashes);
  if (total().held >= kMostHeldBlocks) return;
  Cache& cache = caches_[{publisher, event.tier, event.group % kMostGroups}];
  for (const std::uint64_t hash : event.hashes) {
    if (!cache.try_emplace(hash, session).second) continue;
    ++tier.held;
    if (session) ++session->held;
  }
}

void Tally::remove(std::size_t publisher, const events::Event& event) {
  Blocks& tier = tiers.at(static_cast<std::size_t>(event.tier));
  tier.evicted += std::ssize(event.hashes);
  Cache& cache = caches_[{publisher, event.tier, event.group % kMostGroups}];
  for (const std::uint64_t hash : event.hashes) {
    const auto block = cache.extract(hash);
    if (!block) continue;
    --tier.held;
    if (Blocks* session = block.mapped()) {
      --session->held;
      ++session->evicted;
    }
  }
}

Blocks* Tally::session_named(const std::string& name) {
  if (name.empty()) return nullptr;
  if (sessions.size() < kMostSessions || sessions.contains(name)) return &sessions[name];
  // A sweep may free nothing, so not every newcomer pays for one.
  if (sessions_turned_away_++ % (kMostSessions / 10) != 0) return &other_sessions;
  std::erase_if(sessions, [&](const auto& entry) {
    if (entry.second.held > 0) return false;
    other_sessions.stored += entry.second.stored;
    other_sessions.evicted += entry.second.evicted;
    return true;
  });
  if (sessions.size() == kMostSessions) return &other_sessions;
  if (sessions.size() < kMostSessions - kMostSessions / 10) sessions_turned_away_ = 0;
  return &sessions[name];
}

}  // namespace servecast::live::observe
