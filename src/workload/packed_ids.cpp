#include "workload/packed_ids.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "base/error.h"

namespace servecast::workload {
namespace {

constexpr std::size_t kIdBytes = sizeof(std::uint64_t);
constexpr std::size_t kLongestRun = 256 / kIdBytes;

static_assert(std::endian::native == std::endian::little, "an id's low bytes are stored");

}  // namespace

PackedIds::Place PackedIds::append(std::span<const std::uint64_t> ids) {
  const std::size_t most = used_ + ids.size() * (1 + kIdBytes) + kIdBytes;
  if (bytes_.size() < most) bytes_.resize(most);
  const Place list = used_;
  while (!ids.empty()) {
    const std::uint64_t first = ids.front();
    const std::size_t longest = std::min(ids.size(), kLongestRun);
    std::size_t length = 1;
    while (length < longest && ids[length] == first + length) ++length;
    const std::size_t width = (std::bit_width(first | 1U) + 7) / 8;
    bytes_[used_] = (length - 1) * kIdBytes + width - 1;
    std::memcpy(&bytes_[used_ + 1], &first, kIdBytes);
    used_ += 1 + width;
    ids = ids.subspan(length);
  }
  return list;
}

std::span<std::uint64_t> PackedIds::read(Place list, std::size_t count,
                                         std::vector<std::uint64_t>& storage) const {
  if (storage.size() < count + kLongestRun) storage.resize(count + kLongestRun);
  for (std::size_t done = 0; done < count;) {
    ensure(list < used_, "a list has the ids that are read");
    const std::size_t length = bytes_[list] / kIdBytes + 1;
    const std::size_t width = bytes_[list] % kIdBytes + 1;
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes_[list + 1], kIdBytes);
    std::iota(&storage[done], &storage[done + length], word & (UINT64_MAX >> (64 - 8 * width)));
    done += length;
    list += 1 + width;
  }
  return std::span(storage).first(count);
}

}  // namespace servecast::workload
