#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "io/descriptor.h"

namespace servecast::live::stack {

inline constexpr const char* kLoopback = "127.0.0.1";

/// Holds ports while it lives, so that none is given twice.
class Ports {
 public:
  /// `count` ports from `first`, or with 0 any that are in a row. Gives the first. Throws an error
  /// that names `flag` if one is taken.
  std::uint16_t claim(const std::string& flag, int first, int count = 1,
                      const std::string& host = kLoopback);
  /// `usual`, or any if that is taken.
  std::uint16_t prefer(const std::string& flag, int usual);

 private:
  struct Held {
    io::Descriptor socket;
    std::string flag;
  };

  /// 0 on failure, with `errno` set.
  int hold(const std::string& flag, const std::string& host, int port);

  std::map<int, Held> held_;
};

}  // namespace servecast::live::stack
