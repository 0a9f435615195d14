#include "config/server/arguments.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <filesystem>
#include <span>

#include "base/error.h"
#include "base/spelling.h"
#include "config/field.h"
#include "config/server/shell_words.h"
#include "config/yaml.h"
#include "io/cell.h"

namespace servecast::config {
namespace {

/// Flags that have no key, but are known to take a value.
constexpr std::string_view kTakeOneValue = "--host --port --download-dir";
constexpr std::string_view kTakeValues = "--api-key --served-model-name";

/// What editors make of `-` and `--`: hyphens, the en dash, the em dash and the minus sign.
constexpr auto kTypographicDashes =
    std::to_array<std::string_view>({"\u2010", "\u2011", "\u2013", "\u2014", "\u2212"});

std::string_view program_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// With the script of `sh -c SCRIPT` split in its turn.
std::vector<std::string> command_words(std::string_view command) {
  if (io::trim(command).starts_with('['))
    fail_usage(
        "--server-command is a list of arguments; join them with spaces, as in 'vllm serve MODEL "
        "-tp 2'");
  std::vector<std::string> words = shell_words(command);
  const auto shell = std::ranges::find_if(words, [](std::string_view word) {
    return std::ranges::count(split("sh bash dash zsh"), program_of(word)) > 0;
  });
  const auto option = std::find_if(shell, words.end(), [](std::string_view word) {
    return std::ranges::count(split("-c -lc -ic -ec -xc"), word) > 0;
  });
  if (words.end() - option < 2) return words;
  const std::vector<std::string> script = shell_words(option[1]);
  words.erase(option, words.end());
  words.insert(words.end(), script.begin(), script.end());
  return words;
}

/// These would pass for the value of the flag before them.
void refuse_disguised_flag(std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  const std::string_view undashed = name.substr(name.starts_with('-') ? 1 : 0);
  for (const std::string_view dash : kTypographicDashes)
    if (undashed.starts_with(dash))
      fail_usage("--server-command: {} starts with a typographic dash; type plain hyphens, --",
                 printable(name));
  if (name.starts_with(" -"))
    fail_usage("--server-command: the \\ before{} belongs at the end of a line; leave it out",
               printable(name));
  if (word.find("\u00a0-") != std::string_view::npos)
    fail_usage("--server-command has a non-breaking space before a flag; type a plain one");
}

[[noreturn]] void refuse_stray(std::string_view word) {
  require_no_gap(word);
  fail_usage("--server-command: {} is neither the model nor the value of a flag", printable(word));
}

/// The engine, if `word` is the last before a server's own arguments.
std::optional<Backend> engine_started_by(std::string_view before, std::string_view word) {
  const std::string_view program = program_of(before);
  if ((word == "serve" && program == "vllm") || word == "vllm.entrypoints.openai.api_server" ||
      word == "dynamo.vllm" || word.starts_with("vllm/vllm-openai"))
    return Backend::kVllm;
  if ((word == "serve" && program == "sglang") || word == "sglang.launch_server" ||
      word == "dynamo.sglang")
    return Backend::kSglang;
  return std::nullopt;
}

bool is_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' &&
         std::isdigit(static_cast<unsigned char>(word[1])) == 0;
}

std::string flag_name(std::string written) {
  std::replace(written.begin(), std::ranges::find(written, '.'), '_', '-');
  return written;
}

std::optional<std::int64_t> readable_integer(const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (const auto whole = Value::of_text(text).as_integer()) return whole;
  const std::size_t suffix = std::string_view("kmgtKMGT").find(text.back());
  const auto number = Value::of_text(text.substr(0, text.size() - 1)).as_number();
  if (suffix == std::string_view::npos || !number) return std::nullopt;
  const double unit = std::pow(suffix < 4 ? 1000 : 1024, suffix % 4 + 1);
  return Value::of_number(std::floor(*number * unit)).as_integer();
}

}  // namespace

/// Both servers take any unambiguous start of a long flag.
bool ServerArguments::Use::is(std::string_view names) const {
  return std::ranges::any_of(split(names), [&](std::string_view known) {
    const bool may_be_cut =
        name.size() > 3 && name.starts_with("--") && known.find('.') == std::string_view::npos;
    return may_be_cut ? known.starts_with(name) : known == name;
  });
}

ServerArguments::ServerArguments(std::string_view command) {
  const std::vector<std::string> words = command_words(command);
  std::size_t start = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (const auto backend = engine_started_by(i > 0 ? words[i - 1] : "", words[i])) {
      backend_ = *backend;
      start = i + 1;
    }
  }
  if (start == 0 && !words.empty()) require_no_gap(words.front());
  if (start == 0)
    fail_usage(
        "--server-command takes `vllm serve ...`, `sglang serve ...` or `python -m "
        "sglang.launch_server ...`, quoted as one argument, with spaces between its words");
  for (const std::string& word : std::span(words).first(start))
    if (const std::size_t equals = word.find('='); equals != std::string::npos && !is_flag(word))
      give_back(word.substr(0, equals));
  for (const std::string& word : std::span(words).subspan(start)) add(word);
  add_config_file(/*has_model=*/start < words.size() && !is_flag(words[start]));
}

// Its keys are flags without their dashes. They come first, so the command's own override them.
void ServerArguments::add_config_file(bool has_model) {
  const std::optional<std::string> path = take_text("--config");
  if (!path) return;
  if (std::error_code unreadable; !std::filesystem::exists(*path, unreadable)) {
    give_back("--config (its file is not on this machine)");
    return;
  }
  std::vector<std::string> warnings;
  const Value file = read_yaml_file(*path, warnings);
  if (!file.is_map() && !file.is_null())
    fail_usage("--server-command: {} must map flags to values, as in `max-model-len: 8192`",
               printable(*path));
  std::vector<Use> uses;
  for (const Value& entry : file.items) {
    const bool is_switch = entry.kind == Value::Kind::kBool;
    const bool is_off = is_switch && entry.as_bool() == false;
    Use use{flag_name((is_off ? "--no-" : "--") + entry.key)};
    if (entry.is_null() || (is_off && backend_ != Backend::kVllm) ||
        (has_model && use.is("--model-path")))
      continue;
    if (entry.is_list() && !entry.items.empty() && use.is(kTakeValues)) {
      use.value = entry.items.front().text;
      for (const Value& item : std::span(entry.items).subspan(1)) use.more.push_back(item.text);
    } else if (!is_switch) {
      use.value = entry.is_scalar() ? entry.text : to_yaml(entry);
    }
    uses.push_back(std::move(use));
  }
  uses_.insert(uses_.begin(), uses.begin(), uses.end());
}

void ServerArguments::add(const std::string& word) {
  refuse_disguised_flag(word);
  if (is_flag(word)) {
    const std::size_t equals = word.find('=');
    require_no_gap(word.substr(0, equals));
    uses_.push_back({flag_name(word.substr(0, equals)),
                     equals == std::string::npos ? "" : word.substr(equals + 1)});
  } else if (uses_.empty()) {
    loose_words_.push_back(word);
  } else if (uses_.back().value.empty()) {
    uses_.back().value = word;
  } else {
    uses_.back().more.push_back(word);
  }
}

std::string ServerArguments::take_model() {
  if (auto model = take_text("--model-path")) return *std::move(model);
  for (Use& use : uses_) {
    if (!loose_words_.empty() || use.more.empty()) continue;
    loose_words_.push_back(use.more.front());
    use.more.erase(use.more.begin());
  }
  if (loose_words_.empty())
    fail_usage("--server-command names no model; put it before the flags, or after --model");
  require_no_gap(loose_words_.front());
  return loose_words_.front();
}

void ServerArguments::refuse_stray_words(std::span<const std::string_view> known_flags) {
  const auto refuse_if_flag = [&](const std::string& word) {
    const std::string name = flag_name("--" + word.substr(0, word.find('=')));
    if (name.find('-', 2) != std::string::npos && std::ranges::count(known_flags, name) > 0)
      fail_usage("--server-command: {} lacks its dashes; did you mean {}?", printable(word), name);
  };
  const std::string model = take_model();
  for (const std::string& word : loose_words_) {
    refuse_if_flag(word);
    if (word != model) refuse_stray(word);
  }
  for (const Use& use : uses_) {
    refuse_if_flag(use.value);
    for (const std::string& word : use.more) {
      refuse_if_flag(word);
      require_no_gap(word);  // it may stand for flags
      // Any other flag may take a list.
      if (use.is_taken || use.is(kTakeOneValue) || use.is("--trust-remote-code"))
        refuse_stray(word);
    }
  }
}

std::vector<std::string> ServerArguments::values(std::string_view names) const {
  std::vector<std::string> all;
  for (const Use& use : uses_) {
    if (!use.is(names) || use.value.empty()) continue;
    all = use.more;
    all.insert(all.begin(), use.value);
  }
  return all;
}

std::optional<std::string> ServerArguments::peek(std::string_view names) const {
  std::optional<std::string> value;
  for (const Use& use : uses_)
    if (use.is(names)) value = use.value;
  if (value) require_no_gap(*value);
  return value;
}

bool ServerArguments::is_taken(std::string_view names) const {
  return std::ranges::any_of(uses_, [&](const Use& use) { return use.is_taken && use.is(names); });
}

bool ServerArguments::take(std::string_view names) {
  for (Use& use : uses_) use.is_taken |= use.is(names);
  return peek(names).has_value();
}

std::optional<bool> ServerArguments::take_switch(std::string_view names) {
  const std::string twin = "--no" + std::string(split(names).front().substr(1));
  std::optional<bool> is_on;
  for (Use& use : uses_) {
    if (!use.is(names) && !use.is(twin)) continue;
    use.is_taken = true;
    // Older releases take true or false after some.
    const std::optional<bool> stated = Value::of_text(use.value).as_bool();
    if (!stated && !use.value.empty()) refuse_stray(use.value);
    is_on = use.is(names) == stated.value_or(true);
  }
  return is_on;
}

std::optional<std::string> ServerArguments::take_text(std::string_view names) {
  take(names);
  std::optional<std::string> value = peek(names);
  if (value && value->empty())
    fail_usage("--server-command: {} needs a value", split(names).front());
  return value;
}

std::optional<std::int64_t> ServerArguments::take_integer(std::string_view names) {
  const std::optional<std::string> text = take_text(names);
  if (!text) return std::nullopt;
  const std::optional<std::int64_t> whole = readable_integer(*text);
  if (!whole || *whole < 1 || *whole > INT32_MAX)
    fail_usage("--server-command: {} takes an integer from 1 to {}, not {}", split(names).front(),
               INT32_MAX, printable(*text));
  return whole;
}

Value ServerArguments::take_object(std::string_view names) {
  Value object;
  std::vector<std::string> warnings;
  const Place place = Place::named("--server-command");
  if (const auto text = take_text(names)) {
    object = parse_yaml(*text, place, warnings);
    if (!object.is_map())
      fail_usage("--server-command: {} takes a JSON object", split(names).front());
  }
  for (Use& use : uses_) {
    const std::size_t dot = use.name.find('.');
    if (dot == std::string::npos || !Use{use.name.substr(0, dot)}.is(names)) continue;
    if (object.is_null()) object = Value::map();
    if (split(use.name, '.').size() > kMaxYamlDepth)
      fail_usage("--server-command: {} is nested too deep", printable(use.name));
    require_no_gap(use.value);
    const std::optional<std::int64_t> whole = readable_integer(use.value);
    Value entry = whole ? Value::of_integer(*whole) : plain_scalar(use.value);
    entry.place = place;
    object.set_path(use.name.substr(dot + 1), std::move(entry));
    use.is_taken = true;
  }
  return object;
}

std::vector<std::string> ServerArguments::unread() const {
  std::vector<std::string> names = unread_;
  for (const Use& use : uses_) {
    if (use.is_taken) continue;
    names.push_back(use.name);
    // After a switch it would stand for more flags.
    if (const auto gap = gap_in(use.value); gap && !use.is(kTakeOneValue) && !use.is(kTakeValues))
      names.push_back(*gap + " (its value is unknown)");
  }
  return names;
}

}  // namespace servecast::config
