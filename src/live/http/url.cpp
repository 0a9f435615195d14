#include "live/http/url.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/error.h"
#include "base/spelling.h"

namespace servecast::live::http {
namespace {

bool is_unreserved(unsigned char c) {
  return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_' || c == '~';
}

[[noreturn]] void refuse(std::string_view text, std::string_view cause) {
  fail_usage("the URL {} {}; write one like http://127.0.0.1:8000", printable(text), cause);
}

void read_authority(std::string_view authority, std::string_view text, Url& url) {
  const std::size_t colon = authority.rfind(':');
  if (colon != std::string_view::npos && !authority.ends_with(']')) {
    const char* end = authority.data() + authority.size();
    const auto [rest, error] = std::from_chars(authority.data() + colon + 1, end, url.port);
    if (error != std::errc() || rest != end || url.port == 0) refuse(text, "has a bad port");
    authority = authority.substr(0, colon);
  }
  const bool is_ipv6 = authority.starts_with('[') && authority.ends_with(']');
  url.host = lower_case(is_ipv6 ? authority.substr(1, authority.size() - 2) : authority);
  const auto is_allowed = [&](char c) { return is_unreserved(c) || (is_ipv6 && c == ':'); };
  if (url.host.empty() || !std::ranges::all_of(url.host, is_allowed))
    refuse(text, "has a bad host");
}

}  // namespace

Url Url::parse(std::string_view text) {
  Url url;
  std::string_view rest = text;
  const std::size_t end = text.find("://");
  if (end != std::string_view::npos) rest.remove_prefix(end + 3);
  const std::string_view authority = rest.substr(0, rest.find('/'));
  // This comes first, as the other messages quote the text.
  if (authority.find('@') != std::string_view::npos)
    fail_usage("a URL with a user name or password is not supported; leave them out");
  if (end != std::string_view::npos) {
    const std::string scheme = lower_case(text.substr(0, end));
    if (scheme != "http" && scheme != "https") refuse(text, "is neither http nor https");
    url.tls = scheme == "https";
    if (url.tls) url.port = 443;
  }
  read_authority(authority, text, url);
  url.path = rest.substr(authority.size());
  if (!std::ranges::all_of(url.path, [](unsigned char c) { return std::isgraph(c) != 0; }))
    refuse(text, "has a blank or a character that must be percent-encoded");
  if (url.path.ends_with('/')) url.path.pop_back();
  return url;
}

std::string Url::authority() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

std::string Url::text() const { return (tls ? "https://" : "http://") + authority() + path; }

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text)
    encoded += is_unreserved(c) ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  return encoded;
}

}  // namespace servecast::live::http
