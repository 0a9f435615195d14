#include "base/error.h"
#include "cli/commands.h"

namespace servecast::cli {

void define_recommend(Command& command) {
  command.on_run([] { fail_usage("recommend is not supported yet"); });
}

}  // namespace servecast::cli
