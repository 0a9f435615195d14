#pragma once

#include <string>
#include <vector>

#include "study/launch/server.h"

namespace servecast::study::launch {

/// A launch file, without its opening comment.
struct File {
  std::string text;
  std::string usage;  ///< sentences: how to start it
};

File write_script(const std::vector<Server>& servers, Settings& settings);
/// Throws a usage error for a TensorRT-LLM worker of several nodes.
File write_compose(const std::vector<Server>& servers, Settings& settings);
File write_dynamo(const std::vector<Server>& servers, Settings& settings);

}  // namespace servecast::study::launch
