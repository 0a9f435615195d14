#pragma once

namespace servecast::cli {

/// Makes Ctrl-C and SIGTERM end the process at once, with status 130 and 143. Nothing needs
/// cleaning up: results have no name until `io::OutputFolder::publish`, which signals wait for.
/// A closed pipe and a file size limit become write errors.
void handle_signals();

/// While one lives, the first Ctrl-C or SIGTERM only makes `check` throw, so that work can keep
/// what it has. A second ends the process.
class DeferredInterrupt {
 public:
  DeferredInterrupt();
  DeferredInterrupt(const DeferredInterrupt&) = delete;
  DeferredInterrupt& operator=(const DeferredInterrupt&) = delete;
  ~DeferredInterrupt();

  static void check();
  /// Ends the process as the signal would have.
  [[noreturn]] static void fail();
};

}  // namespace servecast::cli
