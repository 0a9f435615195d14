#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "config/field.h"
#include "config/load.h"
#include "config/scenario.h"

namespace servecast::config {

/// Fills `scenario` from its `written` document, row by row of the schema: each key's type, limits,
/// default and condition. Adds the one warning about what the fitted model does not use.
/// With `idle`, keys that have no effect are added to it, and not refused.
void read_fields(Scenario& scenario, std::vector<IdleKey>* idle = nullptr);

/// Fills `item` from the top-level mapping `name`, which may be absent.
void read_section(const Value& document, std::string_view name, std::span<const Field> fields,
                  void* item);

}  // namespace servecast::config
