#pragma once

#include "cli/command.h"

/// Each declares a command's options and what it does, in the file of its name.
namespace servecast::cli {

void define_serve(Command& command);
void define_observe(Command& command);
void define_route(Command& command);
void define_metrics(Command& command);
void define_up(Command& command);
void define_status(Command& command);
void define_down(Command& command);

}  // namespace servecast::cli
