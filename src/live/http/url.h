#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace servecast::live::http {

struct Url {
  bool tls = false;
  std::string host{};  ///< an IPv6 address has no brackets
  std::uint16_t port = 80;
  std::string path{};  ///< with any query; without a last slash, so it may be empty

  /// `http://` may be left out. Throws a usage error for another scheme, or for credentials.
  static Url parse(std::string_view text);

  /// `host:port`.
  std::string authority() const;
  std::string text() const;
};

/// For a value in a query or a form.
std::string percent_encoded(std::string_view text);

}  // namespace servecast::live::http
