#pragma once

namespace servecast::combine {

inline constexpr int kTraceBlockSize = 32;

/// Writes the traces and the other files that draws.yaml names, in a folder beside the test, and
/// makes that the working directory.
void enter_folder_of_files();

}  // namespace servecast::combine
