#include "config/server/arguments.h"

#include <wordexp.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <span>

#include "base/error.h"
#include "base/spelling.h"
#include "config/field.h"
#include "config/yaml.h"

namespace servecast::config {
namespace {

/// The first `$NAME` or `${NAME}` that the environment lacks.
std::optional<std::string> unset_variable(std::string_view line) {
  const auto is_of_name = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  for (std::size_t at = line.find('$'); at != std::string_view::npos; at = line.find('$', at + 1)) {
    std::string_view rest = line.substr(at + 1);
    if (rest.starts_with('{')) rest.remove_prefix(1);
    std::string name(rest.begin(), std::ranges::find_if_not(rest, is_of_name));
    const bool has_default = rest.substr(name.size()).starts_with(":-");
    if (!name.empty() && !has_default && std::getenv(name.c_str()) == nullptr) return name;
  }
  return std::nullopt;
}

std::vector<std::string> shell_words(std::string_view command) {
  std::string line(command.substr(0, command.find_last_not_of(" \t\r\n") + 1));
  std::erase(line, '\r');  // of a command that was copied on Windows
  wordexp_t expansion{};
  const int error = wordexp(line.c_str(), &expansion, WRDE_NOCMD | WRDE_UNDEF);
  if (const auto name = unset_variable(line); name && error == WRDE_BADVAL)
    fail_usage(
        "--server-command uses ${}, a variable that is not set; export it or write the value",
        printable(*name));
  if (error == WRDE_BADVAL || error == WRDE_CMDSUB)
    fail_usage(
        "--server-command uses a variable that is not set, or another command; write the value");
  if (error != 0)
    fail_usage(
        "--server-command must be one command: close its quotes, quote any JSON, end each broken "
        "line with \\, and leave out &, ; and redirections");
  std::vector<std::string> words(expansion.we_wordv, expansion.we_wordv + expansion.we_wordc);
  wordfree(&expansion);
  return words;
}

/// The engine, if `word` is the last before a server's own arguments.
std::optional<Backend> engine_started_by(std::string_view before, std::string_view word) {
  const std::string_view program = before.substr(before.rfind('/') + 1);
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
  const std::vector<std::string> words = shell_words(command);
  std::size_t start = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (const auto backend = engine_started_by(i > 0 ? words[i - 1] : "", words[i])) {
      backend_ = *backend;
      start = i + 1;
    }
  }
  if (start == 0)
    fail_usage(
        "--server-command takes `vllm serve ...`, `sglang serve ...` or `python -m "
        "sglang.launch_server ...`, quoted as one argument");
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
    if (!is_switch) use.value = entry.is_scalar() ? entry.text : to_yaml(entry);
    uses.push_back(std::move(use));
  }
  uses_.insert(uses_.begin(), uses.begin(), uses.end());
}

void ServerArguments::add(const std::string& word) {
  if (is_flag(word)) {
    const std::size_t equals = word.find('=');
    uses_.push_back({flag_name(word.substr(0, equals)),
                     equals == std::string::npos ? "" : word.substr(equals + 1)});
  } else if (!uses_.empty() && uses_.back().value.empty()) {
    uses_.back().value = word;
  } else {
    loose_words_.push_back(word);
  }
}

std::string ServerArguments::take_model() {
  if (auto model = take_text("--model-path")) return *std::move(model);
  if (loose_words_.empty())
    fail_usage("--server-command names no model; put it before the flags, or after --model");
  return loose_words_.front();
}

std::optional<std::string> ServerArguments::peek(std::string_view names) const {
  std::optional<std::string> value;
  for (const Use& use : uses_)
    if (use.is(names)) value = use.value;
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
    is_on = use.is(names);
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
  for (const Use& use : uses_)
    if (!use.is_taken) names.push_back(use.name);
  return names;
}

}  // namespace servecast::config
