#include "live/serve/order.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/random.h"
#include "base/spelling.h"
#include "live/openai/hints.h"
#include "live/serve/body.h"
#include "report/json_report.h"
#include "workload/hints.h"

namespace servecast::live::serve {
namespace {

constexpr Tokens kDefaultCompletionTokens = 16;
/// Of a chat that sets no maximum, on a model without a natural length.
constexpr Tokens kDefaultChatTokens = 128;
constexpr std::size_t kMostSessionBytes = 256;

/// The result lasts as long as `parser`.
Object open_body(const http::Request& request, const Model& model, simdjson::dom::parser& parser) {
  Json root;
  if (parser.parse(request.body).get(root) != simdjson::SUCCESS)
    throw http::Refusal(400, "the body is not JSON that is well formed and in UTF-8");
  const Object body(root, "the body");
  if (const std::string_view name = body.text("model").value_or("");
      !name.empty() && name != model.name && std::ranges::count(model.other_names, name) == 0)
    throw http::Refusal(
        404, fmt::format("The model {} does not exist; this is {}.", printable(name), model.name),
        "model");
  return body;
}

TokenIds read_prompt(Json prompt, PromptBuilder builder) {
  if (prompt.is_string()) {
    builder.add_text(prompt.get_string().value());
  } else if (prompt.is_array()) {
    builder.add_ids(prompt.get_array().value(), "prompt");
  } else {
    refuse("prompt", "a string, token ids, or a list of either");
  }
  return builder.take();
}

std::vector<TokenIds> read_prompts(const Object& body, bool is_chat, const Model& model) {
  if (is_chat) {
    PromptBuilder builder(model, model.context_length);
    builder.add_chat(body);
    return {builder.take()};
  }
  const std::optional<Json> given = body.find("prompt");
  if (!given) refuse("prompt", "given");
  if (!given->at(0).is_string() && !given->at(0).is_array())
    return {read_prompt(*given, {model, model.context_length})};
  const simdjson::dom::array list = given->get_array().value();
  if (list.size() > kMostChoices) refuse("prompt", fmt::format("at most {} prompts", kMostChoices));
  std::vector<TokenIds> prompts;
  Tokens room = kMostOrderTokens;
  for (const Json prompt : list) {
    prompts.push_back(read_prompt(prompt, {model, std::min(model.context_length, room)}));
    room -= static_cast<Tokens>(prompts.back().size());
  }
  return prompts;
}

std::string_view function_name(const Object& tool) {
  const std::optional<Object> function = tool.object("function");
  return function ? function->text("name").value_or("") : "";
}

/// A tool is called only if `tool_choice` demands it: the first that it names, or else the first.
void read_tool_call(const Object& body, Order& order) {
  const std::optional<Json> choice = body.find("tool_choice");
  if (!choice) return;
  std::optional<std::string_view> wanted;
  if (choice->is_string()) {
    const std::string_view mode = choice->get_string().value();
    if (mode == "auto" || mode == "none") return;
    if (mode != "required") refuse("tool_choice", "auto, none, required or a function");
  } else if (const auto allowed = Object(*choice, "tool_choice").object("allowed_tools")) {
    if (allowed->text("mode") == "auto") return;
    const std::optional<simdjson::dom::array> names = allowed->list("tools");
    if (allowed->text("mode") != "required" || !names || names->size() == 0)
      refuse("allowed_tools", "a mode, auto or required, and at least one tool");
    wanted = function_name(Object(*names->begin(), "each tool"));
  } else {
    wanted = function_name(Object(*choice, "tool_choice"));
  }
  const std::optional<simdjson::dom::array> tools = body.list("tools");
  if (!tools) refuse("tools", "given with this tool_choice");
  for (const Json tool : *tools) {
    const std::optional<Object> function = Object(tool, "each tool").object("function");
    const std::string_view name = function ? function->text("name").value_or("") : "";
    if (!function || name.empty() || name != wanted.value_or(name)) continue;
    const std::optional<Json> parameters = function->find("parameters");
    order.tool = name;
    order.json = parameters ? sample_of(*parameters) : "{}";
    return;
  }
  refuse("tool_choice", "met by a function of tools");
}

void read_response_format(const Object& body, Order& order) {
  const std::optional<Object> format = body.object("response_format");
  if (!format || !format->text("type").value_or("").starts_with("json_")) return;
  const std::optional<Object> wrapper = format->object("json_schema");
  const std::optional<Json> schema = wrapper ? wrapper->find("schema") : std::nullopt;
  order.json = schema ? sample_of(*schema) : "{}";
}

Tokens count_tokens(std::string_view text) {
  Tokens count = 0;
  for (; !text.empty(); ++count) text.remove_prefix(first_token(text).size());
  return count;
}

void choose_length(const Object& body, const Model& model, Order& order) {
  const auto limit = [&](std::string_view name) { return body.integer(name, 1, INT32_MAX); };
  std::optional<std::int64_t> most = limit("max_completion_tokens");
  if (!most) most = limit("max_tokens");
  std::int64_t prompt = 0;
  for (const TokenIds& ids : order.prompts) {
    if (ids.empty()) refuse("prompt", "at least one token");
    prompt = std::max<std::int64_t>(prompt, std::ssize(ids) + model.image_tokens);
  }
  const std::int64_t room = model.context_length - prompt;
  if (most.value_or(1) > room)
    throw http::Refusal(400,
                        fmt::format("This model's maximum context length is {} tokens, and the "
                                    "request has {} of prompt and {} of output. Shorten either.",
                                    model.context_length, prompt, most.value_or(1)));
  order.max_tokens = static_cast<Tokens>(
      most.value_or(order.is_chat ? room : std::min<std::int64_t>(room, kDefaultCompletionTokens)));
  const auto least =
      static_cast<Tokens>(body.integer("min_tokens", 0, order.max_tokens).value_or(0));

  std::optional<Tokens> natural = model.natural_output;
  if (!natural && !most) natural = kDefaultChatTokens;
  if (!order.json.empty()) natural = count_tokens(order.json);
  if (body.flag("ignore_eos").value_or(false)) natural.reset();
  order.output_tokens = std::clamp(natural.value_or(order.max_tokens), least, order.max_tokens);
  // JSON is never cut off: its last token has all that is left.
  order.stops = order.output_tokens < order.max_tokens || (natural && !order.json.empty());
}

void check_size(const Order& order, const Model& model) {
  std::int64_t tokens = 0;
  for (const TokenIds& ids : order.prompts)
    tokens +=
        (std::ssize(ids) + model.image_tokens + order.output_tokens) * order.choices_per_prompt;
  if (std::ssize(order.prompts) * order.choices_per_prompt > kMostChoices ||
      tokens > kMostOrderTokens)
    throw http::Refusal(400, fmt::format("a request may have {} choices and {} tokens in all",
                                         kMostChoices, kMostOrderTokens));
}

void read_sender(const http::Request& request, const Object& body, const Model& model,
                 Sender& sender) {
  // vLLM serves the lowest first.
  if (const auto priority = body.integer("priority", -INT32_MAX, INT32_MAX))
    sender.tags.priority = model.backend == Backend::kVllm ? -*priority : *priority;
  if (const std::optional<Json> nvext = body.find("nvext"))
    workload::read_nvext("nvext", io::Verbatim{simdjson::minify(*nvext)}, sender.tags);
  const HeaderHints hints = read_header_hints(request.headers, sender.tags);
  // It goes out in KV events, where a string that is not UTF-8 spoils the whole batch.
  const std::string_view session = hints.session.substr(0, kMostSessionBytes);
  sender.session = simdjson::validate_utf8(session) ? std::string(session) : printable(session);
  if (!hints.parent_session.empty())
    sender.sibling_group = RandomStream(0, hints.parent_session).bits() | 1U;
  const auto kind =
      std::ranges::find(model.classes, sender.tags.policy_class, &workload::DeclaredClass::name);
  if (kind == model.classes.end()) return;
  sender.policy_class = static_cast<std::uint16_t>(kind - model.classes.begin() + 1);
  if (!sender.tags.priority) sender.tags.priority = kind->priority;
}

}  // namespace

Order read_order(const http::Request& request, bool is_chat, const Model& model) {
  simdjson::dom::parser parser;
  const Object body = open_body(request, model, parser);
  Order order{
      .is_chat = is_chat,
      .prompts = read_prompts(body, is_chat, model),
      .choices_per_prompt = static_cast<int>(body.integer("n", 1, kMostChoices).value_or(1))};
  if (is_chat) read_tool_call(body, order);
  if (order.tool.empty()) read_response_format(body, order);
  choose_length(body, model, order);
  check_size(order, model);
  if (const std::optional<Json> seed = body.find("seed"))
    order.seed = token_id(simdjson::minify(*seed));
  order.streams = body.flag("stream").value_or(false);
  if (const std::optional<Object> options = body.object("stream_options")) {
    order.includes_usage = options->flag("include_usage").value_or(false);
    order.usage_in_every_chunk =
        order.includes_usage && options->flag("continuous_usage_stats").value_or(false);
  }
  read_sender(request, body, model, order.sender);
  return order;
}

std::string tokenize(const http::Request& request, const Model& model, Vocabulary& vocabulary) {
  simdjson::dom::parser parser;
  const Object body = open_body(request, model, parser);
  vocabulary.make_room();
  PromptBuilder builder(model, kMostOrderTokens, &vocabulary);
  if (const std::optional<std::string_view> prompt = body.text("prompt")) {
    builder.add_text(*prompt);
  } else {
    builder.add_chat(body);
  }
  const TokenIds ids = builder.take();
  std::string tokens = "null";
  if (body.flag("return_token_strs").value_or(false)) {
    tokens = "[";
    for (const std::uint64_t id : ids)
      tokens.append(tokens.size() > 1 ? "," : "").append(report::json_string(vocabulary.token(id)));
    tokens += ']';
  }
  return fmt::format(R"({{"count":{},"max_model_len":{},"tokens":[{}],"token_strs":{}}})",
                     ids.size(), model.context_length, fmt::join(ids, ","), tokens);
}

std::string detokenize(const http::Request& request, const Model& model,
                       const Vocabulary& vocabulary) {
  simdjson::dom::parser parser;
  const std::optional<simdjson::dom::array> ids = open_body(request, model, parser).list("tokens");
  if (!ids) refuse("tokens", "given");
  PromptBuilder builder(model, kMostOrderTokens);
  builder.add_ids(*ids, "tokens");
  std::string text;
  for (const std::uint64_t id : builder.take()) text += vocabulary.token(id);
  return fmt::format(R"({{"prompt":{}}})", report::json_string(text));
}

}  // namespace servecast::live::serve
