#pragma once

#include "study/launch/settings.h"
#include "study/launch/words.h"

/// The `router` section as the flags of real routers. A policy that one lacks becomes its nearest,
/// with a caution.
namespace servecast::study::launch {

/// For SGLang's router, and vLLM's, which is a fork of it.
Words gateway_flags(Settings& settings);

struct DynamoRouter {
  Words flags;  ///< of the frontend
  bool needs_kv_events = false;
};
DynamoRouter dynamo_router(Settings& settings);

}  // namespace servecast::study::launch
