#include "live/observe/cache_test.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <array>
#include <random>

#include "base/random.h"
#include "base/spelling.h"
#include "live/serve/tokenizer.h"
#include "report/json_report.h"

namespace servecast::live::observe {
namespace {

/// Enough for the last block, which never hits, to stay within the limit at a size of 256.
constexpr int kPromptWords = 600;

/// A base URL is often given with the API's version.
http::Url root_of(http::Url api) {
  if (api.path.ends_with("/v1")) api.path.resize(api.path.size() - 3);
  return api;
}

class Tester {
 public:
  Tester(Loop& loop, HitMeter& meter, const CacheTestOptions& options)
      : loop_(loop),
        meter_(meter),
        client_(loop, root_of(options.api)),
        authorization_(options.api_key.empty() ? "" : "Bearer " + options.api_key),
        model_(options.model ? *options.model : first_model()) {}

  /// The cached share of `count` prompts, whose seeds are `step` apart.
  double measure(std::uint64_t seed, int count, int step) {
    meter_.poll_and_wait();
    const Reuse before = meter_.lookups();
    Reuse usage;
    for (int index = 0; index < count; ++index, seed += step) usage += complete(mix(seed));
    meter_.poll_and_wait();
    const Reuse& after = meter_.lookups();
    if (after.prompt <= before.prompt) return usage.share();
    has_evidence = true;
    return Reuse{after.cached - before.cached, after.prompt - before.prompt}.share();
  }

  bool has_evidence = false;

 private:
  simdjson::dom::element ask(std::string_view target, const std::string& body = "") {
    const std::array headers = {http::Header{"authorization", authorization_}};
    std::optional<http::Reply> reply;
    client_.fetch({.method = body.empty() ? "GET" : "POST",
                   .target = target,
                   .headers = std::span(headers).first(authorization_.empty() ? 0 : 1),
                   .body = body,
                   .timeout = std::chrono::minutes(2)},
                  [&](http::Reply answer) {
                    reply = std::move(answer);
                    loop_.stop();
                  });
    while (!reply) loop_.run();
    const std::string url = client_.url().text().append(target);
    if (reply->status == 0) fail_run("cannot reach {}: {}", url, reply->error);
    if (reply->status == 401) fail_run("{} answered 401; give its key with --api-key", url);
    simdjson::dom::element root;
    if (reply->status != 200 || parser_.parse(reply->body).get(root) != simdjson::SUCCESS)
      fail_run("{} answered {}: {}", url, reply->status, printable(reply->body));
    return root;
  }

  std::string first_model() {
    std::string_view name;
    if (ask("/v1/models").at_pointer("/data/0/id").get(name) != simdjson::SUCCESS)
      fail_run("{} lists no model; name one with --model", client_.url().text());
    return std::string(name);
  }

  Reuse complete(std::uint64_t seed) {
    std::string prompt;
    for (int index = 0; index < kPromptWords; ++index) prompt += serve::filler_word(seed, index);
    const simdjson::dom::element answer =
        ask("/v1/completions", fmt::format(R"({{"model":{},"prompt":"{}","max_tokens":2}})",
                                           report::json_string(model_), prompt));
    Reuse reuse;
    if (answer.at_pointer("/usage/prompt_tokens").get(reuse.prompt) != simdjson::SUCCESS) return {};
    const auto cached = answer.at_pointer("/usage/prompt_tokens_details/cached_tokens");
    has_evidence |= cached.get(reuse.cached) == simdjson::SUCCESS;
    return reuse;
  }

  Loop& loop_;
  HitMeter& meter_;
  http::Client client_;
  simdjson::dom::parser parser_;
  std::string authorization_;
  std::string model_;
};

}  // namespace

CacheTest test_cache(Loop& loop, HitMeter& meter, const CacheTestOptions& options) {
  Tester tester(loop, meter, options);
  // No earlier test may have sent the same prompts.
  const std::uint64_t seed = mix(std::random_device{}());
  CacheTest test{.unique = tester.measure(seed + 1, CacheTest::kUniquePrompts, 1)};
  tester.measure(seed, 1, 0);
  test.repeated = tester.measure(seed, CacheTest::kRepeats, 0);
  if (!tester.has_evidence)
    fail_run(
        "{} reports no cached tokens; give --metrics, or start it with "
        "--enable-prompt-tokens-details (vLLM) or --enable-cache-report (SGLang)",
        options.api.text());
  return test;
}

}  // namespace servecast::live::observe
