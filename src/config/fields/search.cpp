#include <array>

#include "config/fields/row.h"

namespace servecast::config {
namespace {

using namespace row;

constexpr auto kFields = std::to_array<Field>({
    anything("optimization", "The goal of a search.").not_yet(),
    anything("optimizer", "The method of a search.").not_yet(),
});

}  // namespace

std::span<const Field> search_fields() { return kFields; }

}  // namespace servecast::config
