#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <unordered_set>
#include <utility>

#include "kv/eviction/policy.h"

namespace servecast::kv {

/// What uses have made of one copy of some blocks, or of a checkpoint.
struct Standing {
  Worth worth = kWorthless;
  Time pinned_until{};
  bool credited = false;
};

/// A place in the order of eviction; the least goes first.
struct Precedence {
  bool pinned = false;
  Worth worth = kWorthless;
  std::uint64_t stamp = 0;

  auto operator<=>(const Precedence&) const = default;
};

/// After all that can be evicted.
inline constexpr Precedence kLastPrecedence{true, std::numeric_limits<Worth>::max(),
                                            std::numeric_limits<std::uint64_t>::max()};

/// Applies one rank's policy: turns its credits into standings, and those into an order.
class Ranking {
 public:
  Ranking(workload::PrefixTree& tree, const CacheSettings& settings);

  /// The result lasts until the next call. It has no credits if `blocks` is empty.
  const Appraisal& appraise(const Tenant& tenant, const BlockRange& blocks);
  void credit(Standing& standing, const Credit& credit);
  Precedence precedence(const Standing& standing, std::uint64_t stamp) const;

  Time now() const { return *now_; }
  bool has_pins() const { return last_pin_end_ > now(); }

 private:
  std::unique_ptr<Policy> policy_;
  const Time* now_;
  Time last_pin_end_{};
  Appraisal appraisal_;
  std::unordered_set<Worth> lapsed_;
};

/// What an `IdleOrder` keeps in each of its items.
struct Ranked {
  Standing standing;
  Precedence precedence;  ///< while it is in the order
};

/// What could be evicted now, in order. An `Item` derives from `Ranked`; no two have one stamp.
template <typename Item>
class IdleOrder {
 public:
  void insert(Item& item, Precedence precedence) {
    item.precedence = precedence;
    items_.emplace(precedence, &item);
    if (precedence.pinned) pins_.emplace(pin_of(item), &item);
  }

  void erase(Item& item) {
    items_.erase(item.precedence);
    if (item.precedence.pinned) pins_.erase(pin_of(item));
  }

  /// The next to be evicted, if any.
  Item* first(const Ranking& ranking) {
    while (!pins_.empty() && pins_.begin()->first.first <= ranking.now())
      reorder(*pins_.begin()->second, ranking);
    return items_.empty() ? nullptr : items_.begin()->second;
  }

  /// Moves the items whose worth has just lapsed. A policy that lets worths lapse has no pins.
  void demote(std::span<const Worth> lapsed, const Ranking& ranking) {
    for (const Worth worth : lapsed) {
      auto next = items_.lower_bound({.worth = worth});
      while (next != items_.end() && next->first.worth == worth)
        reorder(*(next++)->second, ranking);
    }
  }

 private:
  using Pin = std::pair<Time, std::uint64_t>;  // its end, and a stamp

  static Pin pin_of(const Item& item) {
    return {item.standing.pinned_until, item.precedence.stamp};
  }

  void reorder(Item& item, const Ranking& ranking) {
    erase(item);
    insert(item, ranking.precedence(item.standing, item.precedence.stamp));
  }

  std::map<Precedence, Item*> items_;
  std::map<Pin, Item*> pins_;
};

}  // namespace servecast::kv
