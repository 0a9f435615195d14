#pragma once

#include <cstdint>
#include <list>
#include <unordered_map>

#include "base/time.h"

namespace servecast::routing {

/// What a router remembers by session or by prefix, in order of last use, so that it can forget.
template <typename Value>
class ExpiringMap {
 public:
  std::size_t size() const { return places_.size(); }

  /// Looking is no use. Null if it is absent.
  Value* find(std::uint64_t key) {
    const auto place = places_.find(key);
    return place == places_.end() ? nullptr : &place->second->value;
  }

  /// Adds it if it is absent.
  Value& use(std::uint64_t key, Time now) {
    const auto [place, is_new] = places_.try_emplace(key);
    if (is_new) {
      place->second = entries_.insert(entries_.end(), {key, now, {}});
    } else {
      renew(place->second, now);
    }
    return place->second->value;
  }

  void erase(std::uint64_t key) {
    const auto place = places_.find(key);
    if (place == places_.end()) return;
    entries_.erase(place->second);
    places_.erase(place);
  }

  /// Forgets those unused for `ttl`, and the oldest beyond `most`, as far as `lets_go(value)`
  /// allows. One that it keeps counts as used now.
  template <typename LetsGo>
  void expire(Time now, Duration ttl, std::size_t most, const LetsGo& lets_go) {
    for (std::size_t left = size(); left > 0; --left) {
      if (now - entries_.front().used < ttl && size() <= most) return;
      if (lets_go(entries_.front().value)) {
        erase(entries_.front().key);
      } else {
        renew(entries_.begin(), now);
      }
    }
  }
  void expire(Time now, Duration ttl, std::size_t most) {
    expire(now, ttl, most, [](const Value&) { return true; });
  }

  template <typename Visit>
  void for_each(const Visit& visit) {
    for (Entry& entry : entries_) visit(entry.value);
  }

 private:
  struct Entry {
    std::uint64_t key;
    Time used;
    Value value;
  };
  using Place = std::list<Entry>::iterator;

  void renew(Place place, Time now) {
    place->used = now;
    entries_.splice(entries_.end(), entries_, place);
  }

  std::list<Entry> entries_;
  std::unordered_map<std::uint64_t, Place> places_;
};

/// The most sessions or prefixes that any one map keeps, where no key says.
inline constexpr std::size_t kMostRemembered = 65'536;

}  // namespace servecast::routing
