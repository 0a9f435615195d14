// Uses all that has been released of include/servecast. It only has to compile.

#include <servecast/servecast.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

int main() try {
  using servecast::Result;
  const servecast::Config named{.file = "a", .yaml = "b", .flags = {{"tp", "2"}}, .set = {"c=d"}};
  const servecast::Config in_order{"a", "b", {{"tp", "2"}}, {"c=d"}};
  const servecast::Variants variants{.files = {"a"}, .vary = {"tp=1,2"}};
  const servecast::Options options{.threads = 1, .progress = [](double /*share_done*/) {}};
  for (const Result& result : {predict(named), predict(in_order, options), recommend(named),
                               recommend(named, options), capacity(named), capacity(named, options),
                               compare(named, variants), compare(named, variants, options)}) {
    const std::string both = result.text + result.json;
    const std::optional<double> number = result.number("/p99_ttft_ms");
    const std::string_view version = servecast::version();
    if (!result.is_feasible || !number || both == version) throw servecast::Failure("message", 1);
  }
} catch (const servecast::Failure& failure) {
  const std::runtime_error& error = failure;
  return error.what() != nullptr ? failure.status() : 0;
}
