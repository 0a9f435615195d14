#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/rows.h"
#include "workload/read_trace.h"

/// The values of a row. A bad one throws an `io::BadRow` that names the column.
namespace servecast::workload {

/// `NAME is CELL, but must be EXPECTED`.
[[noreturn]] void refuse(std::string_view name, const io::Cell& cell, std::string_view expected);

/// The field of this name, which is there and not null.
const io::Field& required(const io::Row& row, std::string_view name);
std::int64_t whole_number(std::string_view name, const io::Cell& cell, std::int64_t least,
                          std::int64_t most);
/// An id as trimmed text; empty for null.
std::string name_in(std::string_view name, const io::Cell& cell);

long double in_ms(long double time, TimeUnit unit);
/// The unit in which `count` is a date from 2001 to 2096, if there is one.
std::optional<TimeUnit> unit_since_1970(double count);
/// `s`, `ms`, `us` or `ns`.
std::string_view name_of(TimeUnit unit);

/// Warnings that several formats give.
inline constexpr std::string_view kReuseIsUnknown =
    "no hash_ids, so prefix reuse is unknown; prompts are taken to share nothing";
std::string left_out_failures(std::int64_t rows);

}  // namespace servecast::workload
