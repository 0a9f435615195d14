#pragma once

namespace servecast::cli {

/// Asks for huge pages under the heap. In a virtual machine a fault on a small page takes longer
/// than the work done on it, and a huge page saves 511 of them. It is only advice to the system.
void prefer_huge_pages();

}  // namespace servecast::cli
