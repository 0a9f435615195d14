#pragma once

#include <memory>

#include "io/rows.h"
#include "io/text_stream.h"

namespace servecast::io {

/// The header and the separator are looked for in what `stream` has read so far.
std::unique_ptr<RowReader> open_csv_rows(std::unique_ptr<TextStream> stream,
                                         IsColumnName is_column_name);

}  // namespace servecast::io
