#pragma once

namespace servecast::cli {

/// Has malloc reuse what is freed. A page given back must be faulted in again, which in a virtual
/// machine costs as much as simulating a request.
void keep_freed_memory();

}  // namespace servecast::cli
