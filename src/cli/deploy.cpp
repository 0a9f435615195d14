#include "base/error.h"
#include "cli/commands.h"

namespace servecast::cli {

void define_deploy(Command& command) {
  command.on_run([] { fail_usage("deploy is not supported yet"); });
}

}  // namespace servecast::cli
