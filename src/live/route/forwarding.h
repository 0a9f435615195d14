#pragma once

#include <initializer_list>
#include <vector>

#include "live/http/message.h"

namespace servecast::live::route {

/// The headers that a proxy passes on: not those about one connection or a message's framing. Each
/// of `own` that has a value takes the place of those with its name.
std::vector<http::Header> forwarded(const http::Headers& received,
                                    std::initializer_list<http::Header> own);

}  // namespace servecast::live::route
