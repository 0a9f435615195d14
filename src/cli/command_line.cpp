// The only file that includes CLI11, which is slow to compile.
#include "cli/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/terminal.h"

namespace servecast::cli {
namespace {

constexpr const char* kExamples = R"(Examples:
  servecast predict --model Qwen/Qwen3-32B --hardware h200 --isl 2000 --osl 300 --rate 4
  servecast profile chat.jsonl
  servecast recommend --model Qwen/Qwen3-32B --hardware h200 --trace chat.jsonl --slo 'p99_ttft<2s'

Each command has a --help of its own. `servecast data list` names the built-in models and GPUs.)";

/// CLI11's own shows a list of files as `TRACE(1x)`, and leaves the usage line without a label.
class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_usage(const CLI::App* app, std::string name) const override {
    return "Usage: " + Formatter::make_usage(app, std::move(name)).substr(1);
  }

  std::string make_option_usage(const CLI::Option* option) const override {
    const std::string name = option->get_name() + (option->get_expected_max() > 1 ? "..." : "");
    return option->get_required() ? name : "[" + name + "]";
  }
};

[[noreturn]] void refuse_unknown(std::string_view kind, std::string_view typed,
                                 const std::vector<std::string>& known) {
  const std::vector<std::string_view> names(known.begin(), known.end());
  const std::vector<std::string_view> nearest = nearest_names(typed, names, 1);
  if (nearest.empty()) fail_usage("unknown {} {}; --help lists them", kind, printable(typed));
  fail_usage("unknown {} {}; did you mean {}?", kind, printable(typed), nearest.front());
}

[[noreturn]] void refuse_argument(CLI::App& command, std::string_view typed) {
  std::vector<std::string> known;
  if (typed.starts_with('-')) {
    for (const CLI::Option* option : command.get_options())
      if (!option->get_group().empty()) known.push_back(option->get_name());
    refuse_unknown("flag", typed.substr(0, typed.find('=')), known);
  }
  for (const CLI::App* child : command.get_subcommands({})) known.push_back(child->get_name());
  if (!known.empty()) refuse_unknown("command", typed, known);
  fail_usage("unexpected argument {}{}", printable(typed),
             command.get_name() == "predict" ? "; a file goes after -c or --trace" : "");
}

/// CLI11 would list all that is left over, with no suggestion, or ask for a command.
void refuse_leftovers(CLI::App& command) {
  if (const std::vector<std::string> rest = command.remaining(); !rest.empty())
    refuse_argument(command, rest.front());
  for (CLI::App* chosen : command.get_subcommands()) refuse_leftovers(*chosen);
  if (command.get_subcommands().size() < command.get_require_subcommand_min())
    fail_usage("name a command.\n\n{}", command.help("servecast"));
}

std::map<const CLI::Option*, std::function<std::vector<std::string>()>>& suggestions() {
  static std::map<const CLI::Option*, std::function<std::vector<std::string>()>> by_option;
  return by_option;
}

std::vector<std::string> suggested_for(const CLI::Option* option) {
  const auto found = suggestions().find(option);
  return found == suggestions().end() ? std::vector<std::string>() : found->second();
}

/// What may follow `words`: the flags, if `wants_flag`, and else a value or a command.
std::vector<std::string> next_words(const CLI::App& app, std::span<const char* const> words,
                                    bool wants_flag) {
  const CLI::App* command = &app;
  const CLI::Option* awaiting = nullptr;
  for (const std::string word : words) {
    if (awaiting) {
      if (word != "=") awaiting = nullptr;  // bash splits --flag=value into three words
    } else if (word.starts_with('-')) {
      const CLI::Option* option = command->get_option_no_throw(word);
      if (option && option->get_items_expected_min() > 0) awaiting = option;
    } else if (const CLI::App* child = command->get_subcommand_no_throw(word)) {
      command = child;
    }
  }
  if (awaiting) return suggested_for(awaiting);
  std::vector<std::string> names;
  for (const CLI::Option* option : command->get_options()) {
    if (option->get_positional() && !wants_flag) names = suggested_for(option);
    if (option->nonpositional() && wants_flag && !option->get_group().empty())
      names.push_back(option->get_name());
  }
  if (!wants_flag)
    for (const CLI::App* child : command->get_subcommands({})) names.push_back(child->get_name());
  return names;
}

/// Those of `known` that complete `typed`, in any case. `KEY=VALUE` is offered only after the `=`,
/// and what follows a comma is one more value.
std::vector<std::string> completions(std::string_view typed,
                                     const std::vector<std::string>& known) {
  const std::string key(typed.substr(0, typed.find('=') + 1));
  const std::string done(typed.substr(0, typed.find_last_of(",=") + 1));
  const std::string start = lower_case(key + std::string(typed.substr(done.size())));
  std::vector<std::string> found;
  for (const std::string& word : known)
    if (word.find('=') + 1 == key.size() && lower_case(word).starts_with(start))
      found.push_back(done + word.substr(key.size()));
  return found;
}

/// Answers the scripts of `servecast completion`, which end a line with `--complete=START`.
bool complete(const CLI::App& app, std::span<const char* const> words) {
  constexpr std::string_view kFlag = "--complete=";
  if (words.empty() || !std::string_view(words.back()).starts_with(kFlag)) return false;
  const std::string start = std::string(words.back()).substr(kFlag.size());
  words = words.first(words.size() - 1);
  // bash splits KEY=VALUE too, and replaces only the value.
  std::string key;
  if (words.size() >= 2 && std::string_view(words.back()) == "=" && *words.last(2)[0] != '-') {
    key = std::string(words.last(2)[0]) + '=';
    words = words.first(words.size() - 2);
  }
  for (const std::string& word :
       completions(key + start, next_words(app, words, start.starts_with('-'))))
    print_answer(word.substr(key.size()) + "\n");
  return true;
}

}  // namespace

Command Command::subcommand(const std::string& name, const std::string& help) {
  app_.require_subcommand(1);
  return Command(*app_.add_subcommand(name, help)->footer(""));
}

void Command::examples(const std::string& text) { app_.footer(text); }

void Command::group(const std::string& heading) { app_.option_defaults()->group(heading); }

void Command::flag(const std::string& names, const std::string& help, std::function<void()> use) {
  app_.add_flag_callback(names, std::move(use), help)->take_last();
}

void Command::option(const std::string& names, const std::string& placeholder,
                     const std::string& help, const Use& use) {
  app_.add_option(names)->description(help)->each(use)->take_all()->type_name(placeholder);
}

void Command::choice(const std::string& names, const std::string& placeholder,
                     const std::string& help, const std::vector<std::string>& choices,
                     const Use& use, bool list) {
  CLI::Option& option = *app_.add_option(names)->description(help)->take_all();
  if (list)
    option.delimiter(',')->transform([](std::string name) {
      std::erase(name, ' ');
      return name;
    });
  option.check(CLI::IsMember(choices))->each(use)->option_text(placeholder);
  suggest([choices] { return choices; });
}

void Command::arguments(const std::string& name, const std::string& help, int least, int most,
                        const Use& use) {
  app_.add_option(name)
      ->description(help)
      ->expected(std::max(least, 1), most)
      ->allow_extra_args(most > 1)
      ->required(least > 0)
      ->option_text(" ")
      ->each(use);
}

void Command::suggest(std::function<std::vector<std::string>()> values) {
  suggestions()[app_.get_options().back()] = std::move(values);
}

void Command::on_run(std::function<void()> run) { app_.callback(std::move(run)); }

void run_command_line(int argc, const char* const* argv, std::span<const Entry> commands) {
  CLI::App app("Predicts how an LLM deployment will behave, without a GPU.", "servecast");
  app.set_version_flag("--version", "servecast " SERVECAST_VERSION);
  app.require_subcommand(0, 1);
  app.formatter(std::make_shared<HelpFormatter>());
  app.get_formatter()->column_width(32);
  app.get_formatter()->right_column_width(68);
  app.get_formatter()->enable_footer_formatting(false);
  // Declaring every command, let alone its options, would slow each start.
  if (const auto named = std::ranges::find(commands, argc > 1 ? argv[1] : "", &Entry::name);
      named != commands.end())
    commands = {named, 1};
  for (const Entry& entry : commands) {
    Command command(*app.add_subcommand(std::string(entry.name), std::string(entry.help)));
    if (entry.define && std::find(argv + 1, argv + argc, entry.name) != argv + argc)
      entry.define(command);
  }
  app.footer(kExamples);  // only now, or the commands would inherit it
  if (complete(app, std::span(argv, argc).subspan(1))) return;

  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) fail_usage("name a command.\n\n{}", app.help());
  } catch (const CLI::CallForHelp&) {
    print_answer(app.help());
  } catch (const CLI::CallForVersion&) {
    print_answer(app.version() + "\n");
  } catch (const CLI::ParseError& error) {
    refuse_leftovers(app);
    fail_usage("{}; see --help", printable(error.what()));
  }
}

}  // namespace servecast::cli
