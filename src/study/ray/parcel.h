#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace servecast::study {

/// Stands for the folder under which another machine keeps its copies of our files.
inline constexpr std::string_view kParcelRoot = "/@servecast-files@";

/// A job of a `Remote`, for a machine that does not share our files.
struct Parcel {
  std::string job;                 ///< each local path in it starts with `kParcelRoot`
  std::vector<std::string> files;  ///< the absolute paths of all that it reads
};

Parcel pack_job(std::string_view job);

}  // namespace servecast::study
