#include "base/error.h"
#include "cli/commands.h"

namespace servecast::cli {

void define_profile(Command& command) {
  command.on_run([] { fail_usage("profile is not supported yet"); });
}

}  // namespace servecast::cli
