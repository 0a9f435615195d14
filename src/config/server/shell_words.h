#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace servecast::config {

/// The words of one command, without its comments, redirections, pipe and final `&`. Nothing is
/// run: an unset variable or a `$(...)` leaves a gap in its word. Throws a usage error.
std::vector<std::string> shell_words(std::string_view command);

/// What the first gap of `word` stands for, `$NAME` or `$(...)`; none if the word is whole.
std::optional<std::string> gap_in(std::string_view word);

/// Throws a usage error if `word` has a gap.
void require_no_gap(std::string_view word);

}  // namespace servecast::config
