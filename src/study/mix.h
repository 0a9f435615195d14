#pragma once

#include <string>
#include <string_view>

#include "config/traffic.h"
#include "workload/traffic.h"

namespace servecast::study {

/// The classes and lengths of synthetic traffic. It is empty if all requests are alike.
workload::Mix make_mix(const config::Traffic& traffic);

/// `1,024 tokens in, 128 out`, with `between` for the comma. Lengths that vary are averaged.
std::string describe_lengths(const config::Traffic& traffic, std::string_view between);

}  // namespace servecast::study
