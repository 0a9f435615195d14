#include <exception>
#include <new>
#include <string_view>

#include "base/error.h"
#include "cli/command_line.h"
#include "cli/signals.h"
#include "cli/terminal.h"

namespace {

using servecast::Error;
using servecast::cli::print_message;

/// Allocates nothing, as memory may have run out.
int report_failure(Error::Kind kind, std::string_view message, std::string_view more = "") {
  for (const std::string_view part : {std::string_view("servecast: "), message, more})
    print_message(part);
  print_message("\n");
  return static_cast<int>(kind);
}

}  // namespace

int main(int argc, char** argv) {
  servecast::cli::handle_signals();
  try {
    servecast::cli::run_program(argc, argv);
    return 0;
  } catch (const Error& error) {
    return report_failure(error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    return report_failure(Error::Kind::kResources,
                          "this machine ran out of memory; simulate fewer requests or workers");
  } catch (const std::exception& error) {
    return report_failure(Error::Kind::kRun, error.what(),
                          "\nThis is a bug in servecast. Please report it, with the command and "
                          "its input.");
  }
}
