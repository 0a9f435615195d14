#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/time.h"

namespace servecast::report {

/// What a request's time went to, in the order of its life.
enum class Cause : std::uint8_t {
  kFrontEnd,
  kHost,
  kRouter,
  kQueue,
  kKvWait,
  kTierLoad,
  kOwnPrefill,
  kOthersPrefill,
  kTransfer,
  kPreemption,
  kFault,
  kOwnDecode,
};

struct CauseName {
  Cause cause;
  std::string_view key;
  std::string_view label;
  std::string_view phrase;  ///< follows "spend 80% of it"
};

inline constexpr auto kCauses = std::to_array<CauseName>({
    {Cause::kFrontEnd, "front_end", "front end", "in the server's front end"},
    {Cause::kHost, "host", "host stages", "in tokenizers, encoders and other host stages"},
    {Cause::kRouter, "router", "router", "waiting in the router"},
    {Cause::kQueue, "queue", "queue", "waiting in the queue"},
    {Cause::kKvWait, "kv_wait", "KV wait", "waiting for room in the KV cache"},
    {Cause::kTierLoad, "tier_load", "tier loads", "waiting for copies between cache tiers"},
    {Cause::kOwnPrefill, "own_prefill", "own prefill", "computing their own prompts"},
    {Cause::kOthersPrefill, "others_prefill", "other prefill", "held up by others' prefill"},
    {Cause::kTransfer, "transfer", "transfer", "waiting for KV to cross the link"},
    {Cause::kPreemption, "preemption", "pre-emption", "pre-empted for lack of KV cache"},
    {Cause::kFault, "fault", "lost workers", "making up for the loss of a worker"},
    {Cause::kOwnDecode, "own_decode", "own decode", "decoding"},
});

constexpr const CauseName& names_of(Cause cause) {
  return kCauses.at(static_cast<std::size_t>(cause));
}

/// An amount for each cause.
template <typename Amount>
struct ByCause {
  std::array<Amount, kCauses.size()> parts{};

  Amount& operator[](Cause cause) { return parts.at(static_cast<std::size_t>(cause)); }
  Amount operator[](Cause cause) const { return parts.at(static_cast<std::size_t>(cause)); }
  Amount total() const {
    Amount sum{};
    for (const Amount part : parts) sum += part;
    return sum;
  }
  bool operator==(const ByCause&) const = default;
};

}  // namespace servecast::report
