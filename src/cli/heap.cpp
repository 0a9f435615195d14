#include "cli/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "base/units.h"

namespace servecast::cli {

void prefer_huge_pages() {
  constexpr int kHugePageBytes = 2 * kMiB;
  constexpr int kHeapBytes = 64 * kMiB;  // of address space, which costs nothing until it is used
  // Pages that go back to the system have to be faulted in again.
  ::mallopt(M_TRIM_THRESHOLD, 2 * kHeapBytes);
  ::mallopt(M_MMAP_THRESHOLD, kHeapBytes / 4);

  // A block that does not fit grows the heap by the padding too.
  constexpr std::size_t kMoreThanFits = kMiB / 4;
  ::mallopt(M_TOP_PAD, kHeapBytes);
  static void* filler = std::malloc(kMoreThanFits);
  ::mallopt(M_TOP_PAD, kHugePageBytes);

  // That block is never used. It fills the heap up to where a huge page can start.
  const auto start = reinterpret_cast<std::uintptr_t>(filler);
  const auto end = reinterpret_cast<std::uintptr_t>(::sbrk(0));
  if (end - start < kHeapBytes || end - start > std::size_t{2} * kHeapBytes) return;
  const std::size_t gap = kMoreThanFits + (-(start + kMoreThanFits) % kHugePageBytes);
  ::madvise(static_cast<char*>(filler) + gap, end - start - gap, MADV_HUGEPAGE);
  if (void* const grown = std::realloc(filler, gap)) filler = grown;
}

}  // namespace servecast::cli
