// The targets for what clients and workers send. Nothing here opens a socket.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "fuzz/bundle.h"
#include "fuzz/targets.h"
#include "live/events/batch.h"
#include "live/http/parser.h"
#include "live/observe/lines.h"
#include "live/prometheus/text.h"
#include "live/route/answer_reader.h"
#include "live/route/cache_mirror.h"
#include "live/route/prompt.h"
#include "live/route/worker_page.h"
#include "live/serve/order.h"

namespace servecast::fuzz {
namespace {

namespace http = live::http;

constexpr Tokens kBlockSize = 2;

void require_json(std::string_view text) {
  ensure(nlohmann::json::accept(text), "what is written as JSON is JSON");
}

/// Calls `take` with pieces whose size the input decides, as a network might cut it.
void in_pieces(std::string_view bytes, const auto& take) {
  const std::size_t size = 1 + (bytes.size() % 97);
  for (std::size_t at = 0; at < bytes.size(); at += size) take(bytes.substr(at, size));
}

/// The start of the last message whose head was whole.
http::Parser::Start parse_messages(http::Parser::Side side, std::string_view bytes) {
  using Event = http::Parser::Event;
  http::Parser parser(side);
  http::Parser::Start start;
  in_pieces(bytes, [&](std::string_view piece) {
    parser.feed(piece);
    for (Event event = parser.next(); event != Event::kNeedMore; event = parser.next()) {
      if (event == Event::kMalformed || event == Event::kHeadTooLarge) fail_run("a bad message");
      if (event == Event::kHead) start = parser.start();
    }
  });
  return start;
}

void serve(const http::Request& request) {
  const live::serve::Model model{.name = "m", .context_length = 4096, .classes = {{"gold", 1}}};
  live::serve::Vocabulary vocabulary;
  if (request.path() == "/tokenize") {
    require_json(live::serve::tokenize(request, model, vocabulary));
  } else if (request.path() == "/detokenize") {
    require_json(live::serve::detokenize(request, model, vocabulary));
  } else {
    const live::serve::Order order =
        live::serve::read_order(request, request.path() == "/v1/chat/completions", model);
    if (!order.json.empty()) require_json(order.json);
  }
}

/// The body is a part of its own, so that it can change without its length being mended.
void read_request(std::string_view head, std::string_view body) try {
  http::Parser::Start start = parse_messages(http::Parser::Side::kRequests, head);
  http::Request request{start.method, start.target, start.head.headers, std::string(body)};
  request.body.reserve(body.size() + http::kBodyPadding);
  const live::route::Inquiry inquiry = live::route::PromptReader(kBlockSize, true).read(request);
  if (!inquiry.to_tokenize.empty()) require_json(inquiry.to_tokenize);
  serve(request);
} catch (const http::Refusal& refusal) {
  require_json(refusal.json());
  fail_run("refused with {}", refusal.status());
}

void read_answer(std::string_view body, bool is_stream) {
  live::route::AnswerReader whole(is_stream);
  whole.read(body);
  whole.finish();
  live::route::AnswerReader cut(is_stream);
  in_pieces(body, [&](std::string_view piece) { cut.read(piece); });
  cut.finish();
  ensure(cut.output_tokens() == whole.output_tokens() && cut.has_error() == whole.has_error() &&
             cut.has_said_done() == whole.has_said_done(),
         "an answer means the same wherever it is cut");
  live::route::Inquiry inquiry;
  live::route::PromptReader(kBlockSize, true).take_tokens(body, inquiry);
}

void read_metrics(std::string_view page) {
  live::parse_samples(page);
  const live::route::WorkerPage worker = live::route::read_worker_page(page, 2);
  const auto is_share = [](double share) { return share >= 0 && share <= 1; };
  ensure(is_share(worker.hit_rate.value_or(0)), "a hit rate is a share");
  if (worker.load)
    ensure(is_share(worker.load->kv_usage) && worker.load->waiting >= 0, "a load is possible");
}

}  // namespace

void read_http(std::string_view input) {
  const Bundle bundle(input);
  for (const auto& [name, content] : bundle.parts()) {
    if (name == "request") read_request(content, bundle.find("body").value_or(""));
    if (name == "response") parse_messages(http::Parser::Side::kResponses, content);
    if (name == "answer" || name == "stream") read_answer(content, name == "stream");
    if (name == "metrics") read_metrics(content);
  }
}

// The input is one batch. It is heard twice, so that its events meet what they left behind.
void read_kv_events(std::string_view input) {
  const std::optional<live::events::Batch> batch = live::events::decode(input);
  if (!batch) fail_run("a malformed batch");
  workload::PrefixTree tree;
  const routing::Fleet fleet;
  routing::CacheIndex index(
      {.policy = config::RouterPolicy::kKvRouter, .enable_session_prefix_index = true}, fleet,
      tree);
  live::route::CacheMirror mirror(index, tree, 0, kBlockSize);
  live::observe::Findings findings;
  for (int round = 0; round < 2; ++round) {
    for (const live::events::Event& event : batch->events) mirror.apply(event);
    mirror.restore();
    findings.tally.add(0, *batch);
  }
  live::observe::block_lines("rank", 0, *batch);
  live::observe::summary_text(findings, false);
  require_json(live::observe::log_line("rank", 0, *batch));
  require_json(live::observe::summary_json(findings));
  findings.tally.forget(0);
  ensure(findings.tally.total().held == 0, "a publisher that is forgotten holds nothing");
}

}  // namespace servecast::fuzz
