// size_fleet MODEL GPU: the cheapest fleet for a chat service, and how one worker of it would do.

#include <servecast/servecast.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) throw servecast::Failure("give a model and a GPU, such as Qwen/Qwen3-8B h100", 2);
  const servecast::Config chat{.flags = {{"model", argv[1]},
                                         {"hardware", argv[2]},
                                         {"isl", "2000"},
                                         {"osl", "50"},
                                         {"rate", "4"},
                                         {"requests", "40"},
                                         {"slo", "p99_ttft<500ms"}}};

  const servecast::Result run = servecast::predict(chat);
  std::cout << "p99 TTFT on one worker: " << run.number("/p99_ttft_ms").value_or(0) << " ms\n\n";

  std::cout << servecast::capacity(chat).text << '\n';
  std::cout << servecast::compare(chat, {.vary = {"tp=1,2"}}).text << '\n';
  std::cout << servecast::recommend(chat, {.threads = 2}).text;
  return 0;
} catch (const servecast::Failure& error) {
  std::cerr << "size_fleet: " << error.what() << '\n';
  return error.status();
}
