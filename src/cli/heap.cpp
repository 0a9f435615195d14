#include "cli/heap.h"

#include <malloc.h>

#include "base/units.h"

namespace servecast::cli {

void keep_freed_memory() {
  ::mallopt(M_TRIM_THRESHOLD, 128 * kMiB);
  ::mallopt(M_MMAP_THRESHOLD, 16 * kMiB);
  ::mallopt(M_TOP_PAD, 2 * kMiB);
}

}  // namespace servecast::cli
