#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "config/field.h"

/// `kAt<&Scheduler::watermark>` is the `Slot` of a member of any struct within `Scenario`, and
/// `kIn<&RatePoint::factor>` of a member of the struct that a list or a mapping fills.
namespace servecast::config {
namespace slot {

/// A file of rows specializes this for the parts that only it fills.
template <typename Part>
Part& part_of(const Scope& scope) {
  Engine& engine = scope.scenario.engine;
  Traffic& traffic = scope.scenario.traffic;
  auto shared =
      std::tie(traffic, engine, engine.kv_transfer, engine.speculation, engine.afd, engine.encoder,
               engine.tokenization, engine.detokenization, traffic.source, traffic.source.images,
               traffic.source.session, traffic.load, traffic.stop, scope.scenario.sla);
  constexpr bool kIsShared = []<typename... Parts>(std::tuple<Parts&...>*) {
    return (std::is_same_v<Part, Parts> || ...);
  }(static_cast<decltype(shared)*>(nullptr));

  if constexpr (kIsShared) {
    return std::get<Part&>(shared);
  } else if constexpr (std::is_same_v<Part, Precision>) {
    return scope.worker ? scope.worker->precision : engine.precision;
  } else if constexpr (std::is_same_v<Part, Frontend>) {
    return scope.worker ? scope.worker->frontend : engine.encoder.frontend;
  } else {
    Worker& worker = *scope.worker;
    return std::get<Part&>(std::tie(worker, worker.parallelism, worker.scheduler, worker.timing,
                                    worker.vision, worker.kv_cache, worker.kv_cache.capacity,
                                    worker.kv_cache.state_cache));
  }
}

template <typename Part, typename Member>
Member& member_of(const Scope& scope, Member Part::* member) {
  return part_of<Part>(scope).*member;
}

template <typename Part>
Part& item_of(const Scope& scope) {
  return *static_cast<Part*>(scope.item);
}

template <typename Part, typename Member>
Member& member_of_item(const Scope& scope, Member Part::* member) {
  return item_of<Part>(scope).*member;
}

/// A struct whose members have rows of their own.
template <typename Member>
concept Item = std::is_aggregate_v<Member>;

template <typename Member>
void* item_at(Member& member, std::size_t index) {
  if constexpr (requires { member.has_value(); }) {
    return member ? &*member : nullptr;
  } else if constexpr (requires { member.emplace_back(); }) {
    return &member.at(index);
  } else {
    return nullptr;
  }
}

template <typename Member>
void store(Member& member, const Value& value) {
  if constexpr (requires { member.has_value(); }) {
    store(member.emplace(), value);
  } else if constexpr (std::is_same_v<Member, std::vector<std::string>>) {
    for (const Value& item : value.items) member.push_back(item.text);
  } else if constexpr (std::is_same_v<Member, std::vector<double>>) {
    for (const Value& item : value.items) member.push_back(item.number);
  } else if constexpr (std::is_same_v<Member, std::string>) {
    member = value.text;
  } else if constexpr (std::is_same_v<Member, double>) {
    member = value.number;
  } else if constexpr (requires { member.emplace_back(); }) {
    member.resize(value.items.size());
  } else if constexpr (!Item<Member>) {
    member = static_cast<Member>(value.integer);
  }
}

template <typename Member>
Value load(const Member& member) {
  if constexpr (requires { member.has_value(); }) {
    return member ? load(*member) : Value{};
  } else if constexpr (requires(Member list) { list.emplace_back(); }) {
    Value list = Value::list();
    for (const auto& item : member) list.items.push_back(load(item));
    return list;
  } else if constexpr (std::is_same_v<Member, std::string>) {
    return Value::of_text(member);
  } else if constexpr (std::is_same_v<Member, double>) {
    return Value::of_number(member);
  } else if constexpr (std::is_same_v<Member, bool>) {
    return Value::of_bool(member);
  } else if constexpr (Item<Member>) {
    return Value::map();
  } else {
    return Value::of_integer(static_cast<std::int64_t>(member));
  }
}

}  // namespace slot

template <auto kMember>
inline constexpr Slot kAt = {
    [](const Scope& scope, const Value& value) {
      slot::store(slot::member_of(scope, kMember), value);
    },
    [](const Scope& scope) { return slot::load(slot::member_of(scope, kMember)); },
    [](const Scope& scope, std::size_t index) {
      return slot::item_at(slot::member_of(scope, kMember), index);
    }};

template <auto kMember>
inline constexpr Slot kIn = {
    [](const Scope& scope, const Value& value) {
      slot::store(slot::member_of_item(scope, kMember), value);
    },
    [](const Scope& scope) { return slot::load(slot::member_of_item(scope, kMember)); },
    [](const Scope& scope, std::size_t index) {
      return slot::item_at(slot::member_of_item(scope, kMember), index);
    }};

}  // namespace servecast::config
