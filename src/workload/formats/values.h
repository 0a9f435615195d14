#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/trace_format.h"
#include "io/rows.h"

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
/// As `io::as_list`; empty if `field` is null or holds null.
std::span<const io::Cell> list_in(const io::Row& row, const io::Field* field,
                                  std::vector<io::Cell>& storage);
/// Appends the items of the list `name`, as ids.
void append_ids(std::string_view name, std::span<const io::Cell> items,
                std::vector<std::uint64_t>& ids);

long double in_ms(long double time, TimeUnit unit);
/// The unit in which `count` is a date from 2001 to 2096, if there is one.
std::optional<TimeUnit> unit_since_1970(double count);
/// Whether it is a date, or counts from 1970.
bool is_moment(const io::Cell& cell);

/// Warnings that several formats give.
inline constexpr std::string_view kReuseIsUnknown =
    "no hash_ids, so prefix reuse is unknown; prompts are taken to share nothing";
std::string left_out_failures(std::int64_t rows);

}  // namespace servecast::workload
