#include "base/error.h"
#include "cli/commands.h"

namespace servecast::cli {

void define_compare(Command& command) {
  command.on_run([] { fail_usage("compare is not supported yet"); });
}

}  // namespace servecast::cli
