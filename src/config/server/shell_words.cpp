#include "config/server/shell_words.h"

#include <wordexp.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/error.h"
#include "base/spelling.h"
#include "io/cell.h"

namespace servecast::config {
namespace {

/// Stands on both sides of an unset variable's name, or of no name for another command's output.
constexpr char kGapMark = '\x01';
/// A word in place of `>`; the next is the file.
constexpr std::string_view kRedirection = "\x02";

struct Gap {
  std::size_t length;
  std::string name{};
};

std::optional<Gap> output_gap(std::string_view text) {
  int depth = 0;
  for (std::size_t at = 1; at < text.size(); ++at) {
    depth += (text[at] == '(' ? 1 : 0) - (text[at] == ')' ? 1 : 0);
    if (text.starts_with('`') ? text[at] == '`' : depth == 0) return Gap{at + 1};
  }
  fail_usage("--server-command has a $( or a ` that is not closed");
}

/// The expansion at the start of `text`, if its value is not known here.
std::optional<Gap> gap_at(std::string_view text) {
  if (text.starts_with('`') || (text.starts_with("$(") && !text.starts_with("$((")))
    return output_gap(text);
  if (text.starts_with("$@") || text.starts_with("$*")) return Gap{2, {text[1]}};
  if (!text.starts_with('$')) return std::nullopt;
  const bool is_braced = text.starts_with("${");
  std::string_view rest = text.substr(is_braced ? 2 : 1);
  const std::string name(rest.begin(), std::ranges::find_if_not(rest, [](unsigned char letter) {
                           return std::isalnum(letter) != 0 || letter == '_';
                         }));
  if (name.empty() || std::getenv(name.c_str()) != nullptr) return std::nullopt;
  if (!is_braced) return Gap{name.size() + 1, name};
  rest.remove_prefix(name.size());
  const bool has_default = rest.substr(rest.starts_with(':') ? 1 : 0).find_first_of("-=+") == 0;
  if (has_default || rest.find('}') == std::string_view::npos) return std::nullopt;
  return Gap{text.find('}') + 1, name};
}

bool ends_word(std::string_view line) {
  return line.empty() || std::isspace(static_cast<unsigned char>(line.back())) != 0;
}

/// Passes over an operator or a comment at the start of `rest`, which is not in quotes. Returns
/// its length, or 0 if there is none.
std::size_t pass_operator(std::string_view rest, std::string& line) {
  const bool has_descriptor = ends_word(line) && (rest.starts_with("1>") || rest.starts_with("2>"));
  if (has_descriptor || rest.starts_with('>') || rest.starts_with("&>")) {
    line.append(" ").append(kRedirection).append(" ");
    return rest.find_first_not_of(">&", 1);
  }
  if (rest.starts_with('#') && ends_word(line)) return rest.find('\n');
  if (rest.starts_with('|') || io::trim(rest) == "&") return rest.size();
  if (rest.starts_with('&') || rest.starts_with(';'))
    fail_usage("--server-command must be one command; leave out what {} joins to the server's",
               rest.substr(0, rest.starts_with("&&") ? 2 : 1));
  if (rest.starts_with('<'))
    fail_usage("--server-command has a <; fill in any <placeholder>, and leave out its input");
  return 0;
}

/// `wordexp` refuses a whole line for one operator or unknown value, so these are marked first.
std::string marked(std::string_view rest) {
  std::string line;
  char quote = 0;
  while (!rest.empty()) {
    std::size_t length = quote == 0 ? pass_operator(rest, line) : 0;
    if (const auto gap = length == 0 && quote != '\'' ? gap_at(rest) : std::nullopt) {
      line += kGapMark + (gap->name == "*" ? "@" : gap->name) + kGapMark;
      length = gap->length;
    } else if (length == 0) {
      const char letter = rest.front();
      if (quote == 0 && (letter == '\'' || letter == '"')) {
        quote = letter;
      } else if (letter == quote) {
        quote = 0;
      }
      length = letter == '\\' && quote != '\'' ? 2 : 1;
      if (rest.substr(0, length) != "\\\n") line += rest.substr(0, length);
    }
    rest.remove_prefix(std::min(length, rest.size()));
  }
  if (quote != 0) fail_usage("--server-command has a {} that is not closed", quote);
  return line;
}

}  // namespace

std::vector<std::string> shell_words(std::string_view command) {
  std::string line(command);
  std::erase(line, '\r');  // of a command that was copied on Windows
  line = io::trim(marked(line));
  wordexp_t expansion{};
  if (wordexp(line.c_str(), &expansion, WRDE_NOCMD) != 0)
    fail_usage(
        "--server-command must be one command: end each broken line with \\ and nothing after it, "
        "and quote any JSON or brackets");
  const std::vector<std::string> all(expansion.we_wordv, expansion.we_wordv + expansion.we_wordc);
  wordfree(&expansion);
  std::vector<std::string> words;
  for (std::size_t i = 0; i < all.size(); ++i)
    if (all[i] != kRedirection && (i == 0 || all[i - 1] != kRedirection)) words.push_back(all[i]);
  return words;
}

std::optional<std::string> gap_in(std::string_view word) {
  const std::size_t mark = word.find(kGapMark);
  if (mark == std::string_view::npos) return std::nullopt;
  word.remove_prefix(mark + 1);
  const std::string_view name = word.substr(0, word.find(kGapMark));
  return "$" + (name.empty() ? "(...)" : printable(name));
}

void require_no_gap(std::string_view word) {
  const std::optional<std::string> gap = gap_in(word);
  if (gap == "$(...)")
    fail_usage("--server-command needs the output of another command, and runs none; write it out");
  if (gap)
    fail_usage("--server-command uses {}, a variable that is not set; export it or write the value",
               *gap);
}

}  // namespace servecast::config
