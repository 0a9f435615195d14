#pragma once

#include <string_view>

namespace servecast::cli {

inline constexpr std::string_view kEraseLine = "\r\x1b[K";

/// Writes to standard output. A reader that has gone, as `head` does, is no failure; any other
/// throws a run error.
void print_answer(std::string_view text);

/// Writes to standard error as far as it can. Safe in a signal handler.
void print_message(std::string_view text);

/// Standard output and standard error are both a terminal, so whoever reads one sees the other.
bool is_on_one_screen();

/// Standard output is a terminal, and `NO_COLOR` is not set.
bool wants_color();

}  // namespace servecast::cli
