#pragma once

#include <cstdint>

#include "base/time.h"
#include "engine/machinery.h"
#include "engine/wait_listener.h"
#include "kv/listener.h"
#include "workload/prefix_tree.h"

namespace servecast::kv {
class Port;
}

namespace servecast::engine {

/// What a scheduler is built in, all of which outlives it.
struct Surroundings {
  workload::PrefixTree& tree;
  const Machinery& machinery;
  /// The present. Only caches read it: a scheduler's own rules know nothing of time.
  const Time& now;
  std::uint32_t rank = 0;            ///< its index in its pool
  kv::Listener* listener = nullptr;  ///< of its GPU cache, if any
  kv::Port* tiers = nullptr;         ///< if there are any below that
  WaitListener* waits = nullptr;     ///< if anyone asks why requests wait
};

}  // namespace servecast::engine
