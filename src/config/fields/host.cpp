#include <array>

#include "config/fields/backend.h"
#include "config/fields/frontend.h"
#include "config/fields/row.h"

namespace servecast::config {
namespace {

using namespace row;

constexpr double kMaxJobMs = 86'400'000;

constexpr Condition kTokenizes = {"tokenization that takes time", [](const Scope& scope) {
                                    return scope.scenario.engine.tokenization.takes_time();
                                  }};
constexpr Condition kDetokenizes = {"detokenization that takes time", [](const Scope& scope) {
                                      return scope.scenario.engine.detokenization.takes_time();
                                    }};

constexpr auto kEngineHostFields = std::to_array<Field>({
    integer("tokenization.workers", 1, 1e6, "Tokenizers ahead of each worker that prefills.")
        .by_default("1")
        .only(kTokenizes)
        .into(kAt<&Tokenization::workers>),
    number("tokenization.base_ms", 0, kMaxJobMs, "Tokenizer time for each request.")
        .by_default("0")
        .into(kAt<&Tokenization::base_ms>),
    number("tokenization.per_input_token_us", 0, kMaxJobMs, "Tokenizer time for each token.")
        .by_default("0")
        .into(kAt<&Tokenization::per_input_token_us>),
    integer("detokenization.workers", 1, 1e6, "Detokenizers behind each rank that decodes.")
        .by_default("1")
        .only(kDetokenizes)
        .into(kAt<&Detokenization::workers>),
    number("detokenization.base_ms", 0, kMaxJobMs, "Detokenizer time for each pass.")
        .by_default("0")
        .into(kAt<&Detokenization::base_ms>),
    number("detokenization.per_output_us", 0, kMaxJobMs,
           "Detokenizer time for each request that has new tokens.")
        .by_default("0")
        .into(kAt<&Detokenization::per_output_us>),
});

bool prefills(const Scope& scope) { return scope.worker->role != Role::kDecode; }
bool takes_images(const Scope& scope) { return prefills(scope) && scope.scenario.has_images(); }

constexpr Condition kPrefills = {"aggregated and prefill workers", prefills};
constexpr Condition kTakesImages = {"aggregated and prefill workers, with images", takes_images};
constexpr Condition kEncodes = {
    "aggregated and prefill workers, with images and no encoder pool",
    [](const Scope& scope) { return takes_images(scope) && !scope.scenario.has_encoder(); }};

constexpr auto kWorkerHostFields = std::to_array<Field>({
    number("scheduler.scheduler_select_time_ms", 0, kMaxJobMs,
           "CPU time to plan a pass. With overlap, it runs during the pass before.")
        .by_default("0")
        .into(kAt<&Scheduler::scheduler_select_time_ms>),
    frontend_stages(kPrefills),
    frontend_measured_for(),
    host_profile_path(kTakesImages),
    host_profile_frontend(),
    number("vision.cache_mib", 0, 1e9, "Image embeddings kept by each rank, or by each encoder.")
        .by_default("100")
        .only(kTakesImages)
        .into(kAt<&Vision::cache_mib>),
    choice("vision.encoder_parallel", "tp dp",
           "The tensor ranks split the vision tower, or each has a copy and they split the images.")
        .by_default("tp")
        .only(kEncodes)
        .into(kAt<&Vision::encoder_parallel>),
});

}  // namespace

std::span<const Field> host_fields() { return kEngineHostFields; }
std::span<const Field> worker_host_fields() { return kWorkerHostFields; }

}  // namespace servecast::config
