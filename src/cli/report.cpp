#include "base/error.h"
#include "cli/commands.h"

namespace servecast::cli {

void define_report(Command& command) {
  command.on_run([] { fail_usage("report is not supported yet"); });
}

}  // namespace servecast::cli
