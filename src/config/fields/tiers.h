#pragma once

#include "config/field.h"

namespace servecast::config {

std::span<const Field> host_offload_fields();
std::span<const Field> hicache_fields();
std::span<const Field> storage_fields();
std::span<const Field> other_tier_fields();

}  // namespace servecast::config
