#include "live/route/forwarding.h"

#include <algorithm>
#include <array>

#include "base/spelling.h"
#include "io/cell.h"

namespace servecast::live::route {
namespace {

/// `accept-encoding` is among them because the router has to read the answer.
constexpr auto kNotForwarded = std::to_array<std::string_view>(
    {"accept-encoding", "connection", "content-length", "expect", "host", "keep-alive",
     "proxy-authenticate", "proxy-authorization", "proxy-connection", "te", "trailer",
     "transfer-encoding", "upgrade"});

bool is_listed_in(std::string_view list, std::string_view name) {
  while (!list.empty()) {
    const std::size_t end = std::min(list.find(','), list.size());
    if (io::trim(list.substr(0, end)) == name) return true;
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return false;
}

}  // namespace

std::vector<http::Header> forwarded(const http::Headers& received,
                                    std::initializer_list<http::Header> own) {
  std::vector<http::Header> headers;
  headers.reserve(received.size() + own.size());
  for (const http::Header& header : own)
    if (!header.value.empty()) headers.push_back(header);
  const std::span<const http::Header> replacing(headers);
  const std::string of_connection = lower_case(received.find("connection").value_or(""));
  for (std::size_t index = 0; index < received.size(); ++index) {
    const http::Header header = received[index];
    if (std::ranges::count(kNotForwarded, header.name) == 0 &&
        std::ranges::count(replacing, header.name, &http::Header::name) == 0 &&
        !is_listed_in(of_connection, header.name))
      headers.push_back(header);
  }
  return headers;
}

}  // namespace servecast::live::route
