# Builds for finding faults, with clang: `make fuzz` and `make races`.

set(SERVECAST_SANITIZE "" CACHE STRING "fuzz (libFuzzer, ASan and UBSan) or thread (TSan)")

if(SERVECAST_SANITIZE STREQUAL "fuzz")
  set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=null,object-size,vptr)
  # The checks left out repeat ASan's, and take long to compile.
  add_compile_options(-fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
                      "-fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/unguided.txt")
elseif(SERVECAST_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
elseif(SERVECAST_SANITIZE)
  message(FATAL_ERROR "SERVECAST_SANITIZE is fuzz or thread, not ${SERVECAST_SANITIZE}")
endif()

if(SERVECAST_SANITIZE)
  add_compile_options(${sanitizers} -O1 -gline-tables-only -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()
