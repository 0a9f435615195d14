#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <vector>

#include "live/http/client.h"
#include "live/http/parser.h"
#include "live/http/server.h"
#include "live/prometheus/text.h"

namespace servecast::live::http {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

class Http : public ::testing::Test {
 protected:
  Http() {
    server.post("/echo", [](const auto& exchange) {
      exchange->respond(200, kJson, exchange->request.body);
    });
    server.get("/kept", [this](const auto& exchange) { kept = exchange; }, Server::Access::kOpen);
  }

  Reply fetch(const Outgoing& request) {
    Reply result;
    client.fetch(request, [&](Reply reply) {
      result = std::move(reply);
      loop.stop();
    });
    loop.run();
    return result;
  }

  Reply echo(std::string_view body) {
    return fetch({.method = "POST", .target = "/echo", .headers = key, .body = body});
  }

  Loop loop;
  Server server{loop, {.port = 0, .api_key = "secret", .max_body_bytes = 8 * kMiB}};
  Client client{loop, Url::parse(server.url())};
  std::array<Header, 1> key{Header{"Authorization", "Bearer secret"}};
  std::shared_ptr<Exchange> kept;
};

TEST_F(Http, CarriesBodiesOfAnySize) {
  for (const std::size_t size : {0, 1, 2047, 2048, 70'000, 8 << 20}) {
    std::string body(size, 'a');
    for (std::size_t at = 0; at < size; at += 97) body[at] = static_cast<char>(at);
    EXPECT_TRUE(echo(body).body == body) << size;
  }
}

TEST_F(Http, RefusesAndGoesOn) {
  EXPECT_EQ(fetch({.method = "POST", .target = "/echo", .body = "{}"}).status, 401);
  EXPECT_EQ(fetch({.target = "/echo", .headers = key}).status, 405);
  EXPECT_THAT(fetch({.target = "/none"}).body,
              HasSubstr(R"("NotFoundError","param":null,"code":404)"));
  EXPECT_EQ(echo(std::string((8 << 20) + 1, 'a')).status, 413);
  EXPECT_EQ(echo("fine").body, "fine");
}

TEST_F(Http, TellsAHandlerThatItsClientHasGone) {
  EXPECT_EQ(fetch({.target = "/kept", .timeout = 100ms}).error, "timed out");
  ASSERT_TRUE(kept);
  kept->on_gone = [&] { loop.stop(); };
  loop.run();
  EXPECT_FALSE(kept->is_open());
}

TEST_F(Http, AnAnswerThatIsCutShortIsAFailure) {
  server.get(
      "/cut",
      [](const auto& exchange) {
        exchange->begin_events();
        exchange->write("data: 1\n\n");
        exchange->abort();
      },
      Server::Access::kOpen);
  EXPECT_EQ(fetch({.target = "/cut"}).error, "the connection was closed");
}

TEST_F(Http, ManyAnswersOfOneCallbackArriveWholeAndInOrder) {
  constexpr int kClients = 150;
  // Some are too long for the kernel to take at once.
  const auto middle = [](int n) { return std::string(n % 60 == 1 ? 6 << 20 : n, 'a'); };
  std::vector<std::shared_ptr<Exchange>> held;
  const auto hold = [&](const std::shared_ptr<Exchange>& exchange) {
    held.push_back(exchange);
    if (held.size() < kClients) return;
    for (const auto& one : held) {
      one->begin_events();
      one->write(one->request.body);
    }
    for (const auto& one : held) one->write(middle(std::stoi(one->request.body)));
    for (const auto& one : held) {
      one->write(".");
      one->end();
    }
  };
  server.post("/held", hold, Server::Access::kOpen);
  int answers = 0;
  for (int n = 0; n < kClients; ++n)
    client.fetch({.method = "POST", .target = "/held", .body = std::to_string(n)},
                 [&, n](const Reply& reply) {
                   EXPECT_TRUE(reply.body == std::to_string(n) + middle(n) + ".") << n;
                   if (++answers == kClients) loop.stop();
                 });
  loop.run();
}

TEST(Parser, ReadsTheSameHoweverTheBytesAreCut) {
  const std::string_view bytes =
      "POST /a HTTP/1.1\r\nX-One: 1\r\nTransfer-Encoding: "
      "chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"
      "\r\nGET /b HTTP/1.1\r\n\r\nPOST /c HTTP/1.1\r\nContent-Length: 2\r\n\r\nde";
  for (std::size_t step = 1; step <= bytes.size(); ++step) {
    Parser parser(Parser::Side::kRequests);
    std::string seen;
    for (std::size_t at = 0; at < bytes.size(); at += step) {
      parser.feed(bytes.substr(at, step));
      for (auto event = parser.next(); event != Parser::Event::kNeedMore; event = parser.next()) {
        ASSERT_LT(event, Parser::Event::kMalformed) << parser.error();
        if (event == Parser::Event::kHead)
          seen.append(parser.start().target)
              .append(parser.start().head.headers.find("x-one").value_or(""));
        seen += event == Parser::Event::kEnd ? ";" : parser.body();
      }
    }
    EXPECT_EQ(seen, "/a1abc;/b;/cde;") << step;
  }
}

TEST(Url, IsReadAsPeopleWriteIt) {
  EXPECT_EQ(Url::parse("HTTPS://Example.org/v1/").text(), "https://example.org:443/v1");
  EXPECT_EQ(Url::parse("127.0.0.1:81").text(), "http://127.0.0.1:81");
  EXPECT_EQ(Url::parse("http://[::1]:8000").host, "::1");
  for (const char* bad : {"", "tcp://a:1", "http://a:0", "http://a:70000", "a:b@c", "a/b c"})
    EXPECT_THROW(Url::parse(bad), Error) << bad;
  EXPECT_EQ(percent_encoded("a b&\xC3"), "a%20b%26%C3");
}

TEST(PrometheusText, ReadsLabelsEscapesAndSpecialValues) {
  const std::vector<Sample> samples = parse_samples(
      "# HELP a x\na{m=\"x\\\"},\\n\", e=\"0\",} 1.5 1700\r\na 2e0\nb{le=\"+Inf\"} +Inf\nbad{ "
      "1\nc\n");
  ASSERT_EQ(samples.size(), 3);
  EXPECT_EQ(samples[0].label("m"), "x\"},\n");
  EXPECT_EQ(sum_of(samples, "a"), 3.5);
  EXPECT_TRUE(std::isinf(samples[2].value));
  EXPECT_EQ(sum_of(samples, "b"), std::nullopt);
}

}  // namespace
}  // namespace servecast::live::http
