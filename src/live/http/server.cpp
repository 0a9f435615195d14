#include "live/http/server.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/spelling.h"
#include "live/http/connection.h"
#include "live/http/url.h"

namespace servecast::live::http {
namespace {

bool has_key(const Request& request, std::string_view key) {
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view given = request.headers.find("authorization").value_or("");
  return given.size() == kScheme.size() + key.size() &&
         lower_case(given.substr(0, kScheme.size())) == kScheme &&
         CRYPTO_memcmp(&given[kScheme.size()], key.data(), key.size()) == 0;
}

std::int64_t most_open_files() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return static_cast<std::int64_t>(std::min<rlim_t>(files.rlim_cur, INT32_MAX));
}

}  // namespace

// As many descriptors again as for the surplus are left for files and KV events.
Server::Server(Loop& loop, ServerOptions options)
    : loop_(loop),
      options_(std::move(options)),
      most_surplus_(std::clamp<std::int64_t>(most_open_files() / 8, 1, 256)),
      most_connections_(std::min(options_.max_connections, most_open_files() - 2 * most_surplus_)),
      sweeper_(loop, [this] { sweep(); }) {
  listener_.emplace(loop, options_.host, options_.port,
                    [this](Socket socket) { accept(std::move(socket)); });
  url_ = "http://" + Url{.host = options_.host, .port = listener_->port()}.authority();
  sweeper_.every(std::chrono::milliseconds(250));
}

Server::~Server() = default;

void Server::get(std::string path, Handler handler, Access access) {
  routes_.push_back({"GET", std::move(path), std::move(handler), access});
}

void Server::post(std::string path, Handler handler, Access access) {
  routes_.push_back({"POST", std::move(path), std::move(handler), access});
}

void Server::run(const std::function<void()>& listening) {
  Timer deadline(loop_, [this] { loop_.stop(); });
  const SignalWatch signals(loop_, {SIGTERM, SIGINT}, [&](int /*signal*/) {
    deadline.after(listener_ ? options_.drain_timeout : Duration::zero());
    drain();
  });
  listening();
  loop_.run();
}

const Server::Route& Server::route_of(const Request& request) const {
  const std::string_view path = request.path();
  const Route* of_other_method = nullptr;
  for (const Route& route : routes_) {
    if (route.path != path) continue;
    if (route.access == Access::kGuarded && !options_.api_key.empty() &&
        !has_key(request, options_.api_key))
      throw Refusal(401, "the API key is missing or wrong; send 'Authorization: Bearer KEY'", "",
                    {"www-authenticate", "Bearer"});
    if (route.method == request.method ||
        (request.method == "HEAD" && route.method == "GET" && route.access == Access::kOpen))
      return route;
    of_other_method = &route;
  }
  if (of_other_method)
    throw Refusal(405, fmt::format("{} takes {}", path, of_other_method->method), "",
                  {"allow", of_other_method->method});
  throw Refusal(404, "there is nothing at " + printable(path));
}

void Server::accept(Socket socket) {
  const bool is_surplus = std::ssize(connections_) - surplus_ >= most_connections_;
  connections_.emplace_front(*this, std::move(socket), is_surplus);
  connections_.front().place = connections_.begin();
  if (is_surplus) ++surplus_;
  if (listener_ && std::ssize(connections_) >= most_connections_ + most_surplus_)
    listener_->pause();
}

void Server::remove(Connection& connection) {
  if (connection.is_surplus) --surplus_;
  connections_.erase(connection.place);
  if (listener_) listener_->resume();
  if (!listener_ && connections_.empty()) loop_.stop();
}

void Server::drain() {
  listener_.reset();
  if (connections_.empty()) loop_.stop();
  for (auto next = connections_.begin(); next != connections_.end();) (next++)->drain();
}

void Server::sweep() {
  const Time now = loop_.now();
  for (auto next = connections_.begin(); next != connections_.end();)
    (next++)->check_deadlines(now);
}

}  // namespace servecast::live::http
