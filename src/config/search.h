#pragma once

namespace servecast::config {

/// The sections that only a search reads.
struct Search {};

}  // namespace servecast::config
