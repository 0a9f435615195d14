#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "perfdata/store.h"

namespace servecast::perfdata {

/// A file that supplies rows of a table.
struct Source {
  enum class Kind : std::uint8_t { kPrimary, kDeclaredReuse, kFallback, kCrossBackend, kCollected };

  Kind kind;
  std::string_view backend;
  std::string_view version;
  TableFile file;
  std::vector<std::string_view> kernels{};  ///< if there are any, it supplies only their rows

  std::string_view kind_name() const;
};

/// One kind of table for one release of a backend: its sources, merged so that the first to have a
/// row wins. Its stores must outlive it.
struct Table {
  std::string_view name;
  std::vector<std::string_view> key_names;
  std::vector<std::string_view> axis_names;
  std::vector<Source> sources{};

  /// Those that start with `prefix`, sorted. A key has a tab between its values.
  std::vector<std::string_view> keys(std::string_view prefix = "") const;
  /// Sorted by their axes. With a `kernel`, only its rows.
  std::vector<Row> rows(std::string_view key, std::string_view kernel = "") const;
  /// `gemm_dtype=fp8 n=4096`, of a key or of its start.
  std::string describe(std::string_view key) const;
};

}  // namespace servecast::perfdata
