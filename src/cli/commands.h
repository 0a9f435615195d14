#pragma once

#include "cli/command.h"

/// Each declares a command's options and what it does, in the file of its name.
namespace servecast::cli {

void define_predict(Command& command);
void define_recommend(Command& command);
void define_capacity(Command& command);
void define_compare(Command& command);
void define_calibrate(Command& command);
void define_collect(Command& command);
void define_report(Command& command);
void define_deploy(Command& command);
void define_profile(Command& command);
void define_data(Command& command);
void define_schema(Command& command);
void define_completion(Command& command);

}  // namespace servecast::cli
