#include "live/stack/ports.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/spelling.h"

namespace servecast::live::stack {

int Ports::hold(const std::string& flag, const std::string& host, int port) {
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found))
    fail_usage("cannot listen on {}: {}", printable(host), gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, freeaddrinfo);
  io::Descriptor socket(::socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int yes = 1;
  sockaddr_in6 bound{};  // its port is where IPv4 has it too
  socklen_t size = sizeof bound;
  if (!socket.is_open() ||
      ::setsockopt(socket.number(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
      ::bind(socket.number(), address->ai_addr, address->ai_addrlen) != 0 ||
      ::listen(socket.number(), 1) != 0 ||
      ::getsockname(socket.number(), reinterpret_cast<sockaddr*>(&bound), &size) != 0)
    return 0;
  return held_.try_emplace(ntohs(bound.sin6_port), Held{std::move(socket), flag}).first->first;
}

std::uint16_t Ports::claim(const std::string& flag, int first, int count, const std::string& host) {
  constexpr int kTries = 100;
  for (int tries = 0; first == 0 && tries < kTries; ++tries) {
    const int any = hold(flag, host, 0);
    int next = any + 1;
    while (any > 0 && next < any + count && next <= UINT16_MAX && hold(flag, host, next) > 0)
      ++next;
    if (any > 0 && next == any + count) return static_cast<std::uint16_t>(any);
  }
  if (first == 0)
    fail_run("cannot find a free port of {} for {}: {}", printable(host), flag,
             std::strerror(errno));
  for (int port = first; port < first + count; ++port) {
    if (port > UINT16_MAX) fail_usage("{} leaves too few ports; choose a lower one", flag);
    if (held_.contains(port))
      fail_usage("{} and {} both need port {}; move one of them", held_.at(port).flag, flag, port);
    if (hold(flag, host, port) == 0)
      fail_run("cannot listen on port {} of {}: {}; choose another {}, or 0 for any", port,
               printable(host), std::strerror(errno), flag);
  }
  return static_cast<std::uint16_t>(first);
}

std::uint16_t Ports::prefer(const std::string& flag, int usual) {
  const int port = hold(flag, kLoopback, usual);
  return port > 0 ? static_cast<std::uint16_t>(port) : claim(flag, 0);
}

}  // namespace servecast::live::stack
