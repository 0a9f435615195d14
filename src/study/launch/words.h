#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/value.h"

/// Command lines, and the quoting that keeps users' text from becoming syntax.
namespace servecast::study::launch {

using Words = std::vector<std::string>;

inline void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// One word for bash, on one line.
std::string shell_word(std::string_view word);
/// Such words between spaces.
std::string shell_line(const Words& words);
/// The same, on lines that end in a backslash and break before flags.
std::string shell_lines(const Words& words);

/// `text` for Compose and Kubernetes, which would put variables in place of a lone `$`.
std::string double_dollars(std::string_view text);
/// A list of `words`, each with `double_dollars`.
config::Value literal_list(const Words& words);

}  // namespace servecast::study::launch
