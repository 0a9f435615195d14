#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace servecast::workload {

/// Lists of ids in little room. Traces number their blocks in order of first use, so a list is a
/// few runs of consecutive ids, and takes about a byte an id. Hashes take nine.
class PackedIds {
 public:
  /// Where a list starts.
  using Place = std::uint64_t;

  void reserve(std::size_t bytes) { bytes_.reserve(bytes); }
  Place append(std::span<const std::uint64_t> ids);
  /// The first `count` ids of a list, which are put in `storage`.
  std::span<std::uint64_t> read(Place list, std::size_t count,
                                std::vector<std::uint64_t>& storage) const;

 private:
  // A run is a byte with its length and the width of its first id, and then that id.
  std::vector<std::uint8_t> bytes_;
  std::size_t used_ = 0;  // at least a word before the end of `bytes_`
};

}  // namespace servecast::workload
