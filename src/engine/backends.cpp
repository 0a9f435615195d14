#include "engine/backends.h"

namespace servecast::engine {

std::unique_ptr<Scheduler> make_scheduler(const Settings& settings, const Surroundings& around) {
  if (settings.backend == Backend::kSglang) return make_sglang(settings, around);
  if (settings.backend == Backend::kTrtllm) return make_trtllm(settings, around);
  return make_vllm(settings, around);
}

}  // namespace servecast::engine
