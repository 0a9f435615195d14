#include "cli/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>

#include "base/error.h"
#include "cli/terminal.h"

namespace servecast::cli {
namespace {

std::atomic<bool> defers = false;
std::atomic<int> deferred_signal = 0;

[[noreturn]] void end_by(int signal) {
  if (isatty(STDERR_FILENO) != 0) print_message(kEraseLine);
  print_message("servecast: interrupted\n");
  _exit(128 + signal);
}

extern "C" void stop(int signal) {
  if (!defers || deferred_signal.exchange(signal) != 0) end_by(signal);
}

}  // namespace

void handle_signals() {
  struct sigaction stopping{};
  stopping.sa_handler = stop;
  sigfillset(&stopping.sa_mask);
  sigaction(SIGINT, &stopping, nullptr);
  sigaction(SIGTERM, &stopping, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

DeferredInterrupt::DeferredInterrupt() { defers = true; }
DeferredInterrupt::~DeferredInterrupt() { defers = false; }

void DeferredInterrupt::check() {
  if (deferred_signal != 0) throw Error(Error::Kind::kInterrupted, "interrupted");
}

void DeferredInterrupt::fail() { end_by(deferred_signal != 0 ? deferred_signal.load() : SIGINT); }

}  // namespace servecast::cli
