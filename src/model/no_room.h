#pragma once

#include "base/error.h"

namespace servecast::model {

/// A worker's memory is too small for what it must hold. To a search this is a property of the
/// candidate, and no fault in the input.
class NoRoom : public Error {
 public:
  using Error::Error;
};

template <typename... Args>
[[noreturn]] void fail_for_room(fmt::format_string<Args...> format, Args&&... args) {
  throw NoRoom(Error::Kind::kRun, fmt::vformat(format.str, fmt::make_format_args(args...)));
}

}  // namespace servecast::model
