#pragma once

#include "cli/command.h"

namespace servecast::cli {

/// The subcommands of `data` that work on operator tables.
void define_data_import(Command& data);
void define_data_sources(Command& data);
void define_data_audit(Command& data);
void define_data_diff(Command& data);

}  // namespace servecast::cli
