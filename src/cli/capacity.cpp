#include "base/error.h"
#include "cli/commands.h"

namespace servecast::cli {

void define_capacity(Command& command) {
  command.on_run([] { fail_usage("capacity is not supported yet"); });
}

}  // namespace servecast::cli
