// What libFuzzer calls. It leaves flags with two dashes to us: `--target=NAME` chooses the target,
// and `--refusals` prints why inputs are refused.

#include <algorithm>
#include <cstdint>
#include <string>

#include "base/error.h"
#include "base/spelling.h"
#include "fuzz/mutate.h"
#include "fuzz/targets.h"

namespace servecast::fuzz {
namespace {

const Target* chosen = nullptr;
bool prints_refusals = false;

}  // namespace

bool accepts(const Target& target, std::string_view input) try {
  target.read(input);
  return true;
} catch (const Error& error) {
  const auto is_control = [](unsigned char letter) { return letter < ' ' && letter != '\n'; };
  ensure(std::ranges::none_of(std::string_view(error.what()), is_control),
         "a message has no control characters: " + printable(error.what()));
  if (prints_refusals) fmt::print(stderr, "refused: {}\n", error.what());
  return false;
}

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): libFuzzer's interface

/// Weak, since the test that replays the seeds is linked without libFuzzer.
extern "C" [[gnu::weak]] std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size,
                                                      std::size_t most);

// libFuzzer looks these up by name.
#pragma GCC visibility push(default)

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const auto has = [&](const std::string& flag) {
    return std::count(*argv, *argv + *argc, flag) > 0;
  };
  for (const Target& target : kTargets)
    if (has("--target=" + std::string(target.name))) chosen = &target;
  prints_refusals = has("--refusals");
  ensure(chosen != nullptr, "--target=NAME names a folder of tests/fuzz/seeds");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  accepts(*chosen, {reinterpret_cast<const char*>(data), size});
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  if (seed % 2 == 0 || chosen->read == read_kv_events) return LLVMFuzzerMutate(data, size, most);
  const std::string changed = mutate_text({reinterpret_cast<const char*>(data), size}, seed,
                                          /*sets_keys=*/chosen->read == read_configuration);
  return changed.copy(reinterpret_cast<char*>(data), most);
}

#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)

}  // namespace servecast::fuzz
