#include <array>

#include "config/fields/row.h"

namespace servecast::config {
namespace {

using namespace row;

constexpr double kMaxDrafts = 64;

const Speculation& speculation(const Scope& scope) { return scope.scenario.engine.speculation; }

constexpr Condition kNextn = {"engine.nextn above 0",
                              [](const Scope& scope) { return speculation(scope).nextn > 0; }};
constexpr Condition kSpeculates = {"an engine.speculation.kind", [](const Scope& scope) {
                                     return speculation(scope).kind.has_value();
                                   }};
constexpr Condition kHasNetwork = {
    "a drafter other than ngram and mtp", [](const Scope& scope) {
      const std::optional<DrafterKind> kind = speculation(scope).kind;
      return kind && kind != DrafterKind::kNgram && kind != DrafterKind::kMtp;
    }};

constexpr Field draft_length(std::string_view path, std::string_view help) {
  return integer(path, 1, kMaxDrafts, help).only(kSpeculates);
}

constexpr auto kSpeculationFields = std::to_array<Field>({
    integer("nextn", 0, kMaxDrafts, "Draft length of MTP; short for speculation of kind mtp.")
        .by_default("0")
        .into(kAt<&Speculation::nextn>),
    number("nextn_accepted", 0, kMaxDrafts, "Mean number of those drafts accepted in a round.")
        .required()
        .only(kNextn)
        .into(kAt<&Speculation::nextn_accepted>),
    choice("speculation.kind", "ngram mtp eagle3 dflash dspark draft_model", "What drafts tokens.")
        .into(kAt<&Speculation::kind>),
    draft_length("speculation.num_speculative_tokens", "Drafts in a round.")
        .into(kAt<&Speculation::num_speculative_tokens>),
    draft_length("speculation.params.depth", "Another name of num_speculative_tokens."),
    draft_length("speculation.params.num_speculative_tokens", "Likewise."),
    draft_length("speculation.params.num_draft_tokens", "Likewise."),
    shares("speculation.acceptance_rates",
           "For each draft, the chance that it is accepted if those before it were.")
        .only(kSpeculates)
        .into(kAt<&Speculation::acceptance_rates>),
    number("speculation.expected_accepted_tokens", 0, kMaxDrafts,
           "In place of the rates: 1.4 accepts one draft always, and a second in 40% of rounds.")
        .only(kSpeculates)
        .into(kAt<&Speculation::expected_accepted_tokens>),
    name_or_path("speculation.draft_model_path",
                 "The drafter's id or config.json. Only kind draft_model must have one.")
        .only(kHasNetwork)
        .into(kAt<&Speculation::draft_model_path>),
    integer("speculation.seed", 0, 0x1p63, "Seed of acceptance.")
        .by_default("42")
        .only(kSpeculates)
        .into(kAt<&Speculation::seed>),
    anything("speculation.draft_config", "The drafter's config.json, inline.").not_yet(),
});

}  // namespace

std::span<const Field> speculation_fields() { return kSpeculationFields; }

}  // namespace servecast::config
