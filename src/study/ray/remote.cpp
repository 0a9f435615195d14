#include "study/ray/remote.h"

#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <vector>

#include "base/error.h"
#include "io/companion.h"

namespace servecast::study {
namespace {

using Json = nlohmann::json;

/// The other side of this exchange is `main` in python/servecast/_ray.py.
std::vector<std::string> exchange(io::Companion& driver, std::span<const std::string> jobs,
                                  const Progress& progress) {
  double share_done = 0;
  const Progress waiting = [&](std::string_view, double) { progress("simulating", share_done); };
  driver.write(Json(std::vector(jobs.begin(), jobs.end())).dump() + '\n', waiting);
  while (const std::optional<std::string> line = driver.read_line(waiting)) {
    const Json reply = Json::parse(*line);
    if (reply.contains("error")) fail_run("{}", reply.at("error").get<std::string>());
    if (reply.contains("answers")) return reply.at("answers");
    share_done = reply.at("share_done");
    waiting("", 0);
  }
  fail_run("servecast-ray ended before the Ray cluster had answered");
}

}  // namespace

Remote ray_remote(const std::string& address) {
  const auto driver = std::make_shared<io::Companion>("servecast-ray", address);
  return [driver](std::span<const std::string> jobs, const Progress& progress) {
    return exchange(*driver, jobs, progress);
  };
}

}  // namespace servecast::study
