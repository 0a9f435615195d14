#pragma once

#include <cstdint>
#include <string>

namespace servecast::workload {

/// What reports call a request. A text that the trace did not give is empty.
struct Identity {
  std::string session;  ///< authored, or a label made up for it
  std::uint32_t turn = 0;
  std::string request_id;
  std::string metadata;  ///< compact JSON, passed through
  std::string policy_class;
  std::int32_t priority = 0;
  std::uint32_t strict_priority = 0;
};

}  // namespace servecast::workload
