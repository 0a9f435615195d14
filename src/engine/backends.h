#pragma once

#include <memory>

#include "engine/scheduler.h"

namespace servecast::engine {

std::unique_ptr<Scheduler> make_vllm(const Settings& settings, const Surroundings& around);
std::unique_ptr<Scheduler> make_sglang(const Settings& settings, const Surroundings& around);
std::unique_ptr<Scheduler> make_trtllm(const Settings& settings, const Surroundings& around);

}  // namespace servecast::engine
