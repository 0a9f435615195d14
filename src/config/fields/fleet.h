#pragma once

#include <span>

#include "config/field.h"

namespace servecast::config {

std::span<const Field> planner_fields();
std::span<const Field> fault_fields();
std::span<const Field> retry_fields();

}  // namespace servecast::config
