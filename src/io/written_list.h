#pragma once

#include <optional>
#include <span>
#include <vector>

#include "io/rows.h"

namespace servecast::io {

/// The items of a field of `row`: a JSON list, or one that JSON, Python, numpy, R or SQL wrote into
/// a cell of text, such as `[1.0, 2.0]`, `['a', 'b']`, `[np.int64(1)]`, `{1,2}` or `1 2`. The items
/// of text go to `storage`; one that stands for others left out is `Verbatim`. None for what is
/// not a list.
std::optional<std::span<const Cell>> as_list(const Row& row, const Field& field,
                                             std::vector<Cell>& storage);

}  // namespace servecast::io
