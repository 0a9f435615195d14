#include "cli/commands.h"

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/terminal.h"

namespace servecast::cli {
namespace {

constexpr const char* kCompletionExamples = R"sh(Examples, for the shell's start-up file:
  eval "$(servecast completion bash)"
  eval "$(servecast completion zsh)"
  servecast completion fish | source)sh";

// Each passes on the words typed so far, and offers files where servecast offers nothing.
constexpr std::string_view kBash = R"sh(_servecast() {
  local words=("${COMP_WORDS[@]:1:COMP_CWORD-1}")
  [[ ${COMP_WORDS[COMP_CWORD]} == = ]] && words+=(=)
  mapfile -t COMPREPLY < <("$1" "${words[@]}" "--complete=${2#=}" 2>/dev/null)
}
complete -o default -F _servecast servecast
)sh";

constexpr std::string_view kZsh = R"sh(_servecast() {
  local -a found
  found=(${(f)"$("$words[1]" "${(@)words[2,CURRENT-1]}" "--complete=$PREFIX" 2>/dev/null)"})
  if (( $#found )); then compadd -M 'm:{a-zA-Z}={A-Za-z}' -a found; else _files; fi
}
compdef _servecast servecast
)sh";

constexpr std::string_view kFish = R"sh(function __servecast_complete
  set -l words (commandline -opc)
  set -l word (commandline -ct)
  set -l found (servecast $words[2..] "--complete=$word" 2>/dev/null)
  if set -q found[1]; printf '%s\n' $found; else; __fish_complete_path "$word"; end
end
complete -c servecast -f -a '(__servecast_complete)'
)sh";

std::string_view script_for(std::string_view shell) {
  if (shell == "bash") return kBash;
  if (shell == "zsh") return kZsh;
  if (shell == "fish") return kFish;
  if (shell.empty()) fail_usage("name your shell: servecast completion bash, zsh or fish");
  fail_usage("there is completion for bash, zsh and fish, not for {}", printable(shell));
}

}  // namespace

void define_completion(Command& command) {
  command.examples(kCompletionExamples);
  const auto shell = std::make_shared<std::string>();
  command.arguments("SHELL", "bash, zsh or fish", 0, 1,
                    [shell](const std::string& name) { *shell = name; });
  command.suggest([] { return std::vector<std::string>{"bash", "zsh", "fish"}; });
  command.on_run([shell] { print_answer(script_for(*shell)); });
}

}  // namespace servecast::cli
