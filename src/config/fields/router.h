#pragma once

#include "config/field.h"
#include "config/fields/slot.h"

namespace servecast::config {

template <>
inline Router& slot::part_of<Router>(const Scope& scope) {
  return scope.scenario.router;
}

template <RouterPolicy kPolicy>
bool routes_by(const Scope& scope) {
  return scope.scenario.router.policy == kPolicy;
}

std::span<const Field> router_fields();
std::span<const Field> router_queue_fields();
std::span<const Field> thompson_nat_fields();

}  // namespace servecast::config
