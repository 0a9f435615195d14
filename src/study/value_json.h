#pragma once

#include <string>

#include "config/value.h"

namespace servecast::study {

/// On one line, unless it is `indented`. Numbers that are not finite become null.
std::string to_json(const config::Value& value, bool indented = false);

}  // namespace servecast::study
