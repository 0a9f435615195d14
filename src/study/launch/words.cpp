#include "study/launch/words.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace servecast::study::launch {
namespace {

bool is_plain(unsigned char letter) {
  return std::isalnum(letter) != 0 ||
         std::string_view("_-./:,=+@").find(letter) != std::string::npos;
}

/// Whether it has a character that could end a line or a comment, or that a terminal would obey.
bool has_unprintable(std::string_view word) {
  const auto quotes = std::ranges::count(word, '"') + std::ranges::count(word, '\\');
  return fmt::formatted_size("{:?}", word) != word.size() + quotes + 2;
}

}  // namespace

std::string shell_word(std::string_view word) {
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  const bool in_codes = has_unprintable(word);
  std::string quoted = in_codes ? "$'" : "'";
  for (const char letter : word) {
    if (in_codes && !is_plain(letter)) {
      quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
    } else {
      quoted += letter == '\'' ? std::string_view("'\\''") : std::string_view(&letter, 1);
    }
  }
  return quoted + '\'';
}

std::string shell_line(const Words& words) {
  Words quoted;
  for (const std::string& word : words) quoted.push_back(shell_word(word));
  return fmt::to_string(fmt::join(quoted, " "));
}

std::string shell_lines(const Words& words) {
  constexpr std::size_t kWidth = 98;
  std::vector<Words> flags;
  for (const std::string& word : words) {
    if (flags.empty() || word.starts_with("--")) flags.emplace_back();
    flags.back().push_back(word);
  }
  Words lines;
  for (const Words& flag : flags) {
    const std::string text = shell_line(flag);
    if (lines.empty() || lines.back().size() + text.size() >= kWidth) {
      lines.push_back((lines.empty() ? "" : "  ") + text);
    } else {
      lines.back() += ' ' + text;
    }
  }
  return fmt::to_string(fmt::join(lines, " \\\n"));
}

std::string double_dollars(std::string_view text) {
  std::string doubled;
  for (const char letter : text) doubled.append(letter == '$' ? 2 : 1, letter);
  return doubled;
}

config::Value literal_list(const Words& words) {
  config::Value list = config::Value::list();
  for (const std::string& word : words)
    list.items.push_back(config::Value::of_text(double_dollars(word)));
  return list;
}

}  // namespace servecast::study::launch
