#include "config/server/read_command.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/spelling.h"
#include "config/field.h"
#include "config/server/arguments.h"
#include "config/server/command_keys.h"
#include "config/server/server_flags.h"
#include "config/server/shell_words.h"

namespace servecast::config {
namespace {

constexpr double kAssumedAcceptance = 0.7;
constexpr std::string_view kLayoutFlags =
    "--tensor-parallel-size --data-parallel-size --expert-parallel-size --enable-expert-parallel "
    "--enable-dp-attention --max-running-requests";
constexpr std::string_view kHarmless =
    "--host --port --api-key --served-model-name --trust-remote-code --download-dir HF_TOKEN "
    "HF_HOME HUGGING_FACE_HUB_TOKEN VLLM_API_KEY CUDA_VISIBLE_DEVICES";

/// Puts the prefill server first.
void order_pair(std::vector<ServerArguments>& servers) {
  if (declared_role(servers[0]) == Role::kDecode || declared_role(servers[1]) == Role::kPrefill)
    std::swap(servers[0], servers[1]);
  if (declared_role(servers[0]) == Role::kDecode || declared_role(servers[1]) == Role::kPrefill)
    fail_usage("--server-command: of two commands one must prefill and the other decode");
  if (servers[0].backend() != servers[1].backend() ||
      servers[0].take_model() != servers[1].take_model())
    fail_usage("--server-command: prefill and decode must run the same engine and model");
}

std::vector<std::string_view> modelled_flags(Backend backend) {
  std::vector<std::string_view> known = split(kLayoutFlags);
  for (const ServerFlag& flag : server_flags(backend)) known.push_back(flag.name());
  return known;
}

/// The modelled flag that `name` is within two adjacent letters of; else empty.
std::string_view meant_flag(std::string_view name, Backend backend) {
  for (const std::string_view flag : modelled_flags(backend)) {
    const auto start = std::ranges::mismatch(name, flag).in1 - name.begin();
    const auto end =
        std::ranges::mismatch(name.rbegin(), name.rend(), flag.rbegin(), flag.rend()).in1 -
        name.rbegin();
    if (name != flag && start + end + 2 >= std::max(std::ssize(name), std::ssize(flag)))
      return flag;
  }
  return "";
}

void warn_of_unread(std::span<const ServerArguments> servers, std::vector<std::string>& warnings) {
  std::vector<std::string> unmodelled;
  std::vector<std::string> harmless;
  for (const ServerArguments& server : servers) {
    for (const std::string& name : server.unread()) {
      std::string text = printable(name);
      if (const std::string_view meant = meant_flag(name, server.backend()); !meant.empty())
        text += fmt::format(" (did you mean {}?)", meant);
      auto& list = std::ranges::count(split(kHarmless), name) > 0 ? harmless : unmodelled;
      if (std::ranges::count(list, text) == 0) list.push_back(std::move(text));
    }
  }
  if (!unmodelled.empty())
    warnings.push_back(
        fmt::format("Not modelled, of --server-command: {}.", fmt::join(unmodelled, ", ")));
  if (!harmless.empty())
    warnings.push_back(fmt::format("Without effect on timing, of --server-command: {}.",
                                   fmt::join(harmless, ", ")));
}

}  // namespace

void apply_server_commands(std::span<const std::string> commands, Value& document,
                           std::vector<std::string>& warnings) {
  if (commands.size() > 2)
    fail_usage(
        "--server-command is given once, or once each for prefill and decode; --replicas "
        "counts the servers");
  std::vector<ServerArguments> servers(commands.begin(), commands.end());
  const bool is_pair = servers.size() == 2;
  if (is_pair) {
    order_pair(servers);
    document.set_path("engine.mode", Value::of_text("disaggregated"));
  } else if (const std::optional<Role> role = declared_role(servers.front())) {
    fail_usage("--server-command is of a {} server; give the other half in a second one",
               name_of(*role));
  }
  const std::vector<Role> roles = roles_of(document);
  for (std::size_t i = 0; i < servers.size(); ++i) {
    write_keys(servers[i], is_pair ? std::vector{roles.at(i)} : roles, document);
    servers[i].refuse_stray_words(modelled_flags(servers[i].backend()));
  }
  warn_of_unread(servers, warnings);
}

std::vector<std::string> values_in_commands(std::span<const std::string> commands,
                                            std::string_view flag,
                                            std::vector<std::string>& warnings) {
  std::vector<std::string> known;
  for (const std::string& command : commands) {
    ServerArguments server(command);
    server.take_model();  // which may follow the flag's values
    for (const std::string& value : server.values(flag)) {
      if (const auto gap = gap_in(value)) {
        warnings.push_back(
            fmt::format("The {0} of --server-command is not applied, as {1} is unknown here; give "
                        "this command its own {0}.",
                        flag, *gap));
      } else if (std::ranges::count(known, value) == 0) {
        known.push_back(value);
      }
    }
  }
  return known;
}

void require_local_model(const Value& document) {
  const Value* model = document.find_path("engine.model");
  if (model == nullptr || !model->place.prefix().starts_with("--server-command")) return;
  std::error_code ignored;
  if ((model->text.starts_with('/') || model->text.starts_with('.')) &&
      !std::filesystem::exists(model->text, ignored))
    fail_usage(
        "--server-command: the model {} is not on this machine; add --model with its Hugging Face "
        "name or its config.json",
        printable(model->text));
}

void assume_acceptance(Value& document, std::vector<std::string>& warnings) {
  const Value* drafts = document.find_path("engine.speculation.num_speculative_tokens");
  if (!drafts || document.find_path("engine.speculation.acceptance_rates") ||
      document.find_path("engine.speculation.expected_accepted_tokens"))
    return;
  Value rates = Value::list();
  // A length out of range is refused when it is read.
  rates.items.assign(std::clamp<std::int64_t>(drafts->as_integer().value_or(0), 0, 1000),
                     Value::of_number(kAssumedAcceptance));
  document.set_path("engine.speculation.acceptance_rates", std::move(rates));
  warnings.push_back(fmt::format(
      "Assumed that {:g}% of drafts are accepted. Give the server's mean for a round with --set "
      "engine.speculation.expected_accepted_tokens=N.",
      100 * kAssumedAcceptance));
}

}  // namespace servecast::config
