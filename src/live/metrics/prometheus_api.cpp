#include "live/metrics/prometheus_api.h"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/spelling.h"
#include "live/http/client.h"

namespace servecast::live::metrics {
namespace {

Values read_matrix(const nlohmann::json& result, const Windows& windows) {
  Values values(windows.count);
  if (result.empty()) return values;
  const double length = std::chrono::duration<double>(windows.length).count();
  for (const nlohmann::json& point : result.at(0).at("values")) {
    const double index =
        std::round((point.at(0).get<double>() - unix_seconds(windows.start)) / length) - 1;
    const double value = std::strtod(point.at(1).get<std::string>().c_str(), nullptr);
    if (index >= 0 && index < windows.count && std::isfinite(value))
      values[static_cast<std::size_t>(index)] = value;
  }
  return values;
}

}  // namespace

Instant wall_now() { return std::chrono::floor<Span>(std::chrono::system_clock::now()); }

double unix_seconds(Instant time) {
  return std::chrono::duration<double>(time.time_since_epoch()).count();
}

Values Prometheus::evaluate(const std::string& query, const Windows& windows) const {
  const std::string form = fmt::format(
      "query={}&start={:.3f}&end={:.3f}&step={}ms", http::percent_encoded(query),
      unix_seconds(windows.start + windows.length),
      unix_seconds(windows.start + windows.length * windows.count), windows.length.count());
  const std::string authorization = "Bearer " + bearer_token;
  std::vector<http::Header> headers = {{"content-type", "application/x-www-form-urlencoded"}};
  if (!bearer_token.empty()) headers.push_back({"authorization", authorization});
  const http::Reply reply = http::fetch(
      url, {.method = "POST", .target = "/api/v1/query_range", .headers = headers, .body = form});

  const std::string place = printable(url.text());
  if (reply.status == 0) fail_run("cannot reach Prometheus at {}: {}", place, reply.error);
  if (reply.status == 401 || reply.status == 403)
    fail_run("{} answered {}; put its bearer token in SERVECAST_PROMETHEUS_TOKEN", place,
             reply.status);
  try {
    const nlohmann::json answer = nlohmann::json::parse(reply.body);
    if (answer.at("status") != "success")
      fail_run("{} refused a query: {}", place, printable(answer.at("error").get<std::string>()));
    return read_matrix(answer.at("data").at("result"), windows);
  } catch (const nlohmann::json::exception&) {
    fail_run("{} does not answer as Prometheus does (status {}); give its address, such as {}",
             place, reply.status, "http://127.0.0.1:9090");
  }
}

}  // namespace servecast::live::metrics
