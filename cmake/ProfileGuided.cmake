# Profile-guided optimization, with gcc. The directories in which a run spends its time are compiled
# twice more: with counters, into a command that runs the benchmark's scenarios, and then by what it
# counted. Those objects come ahead of the libraries in a link, and so take the place of theirs.

set(simulation_directories timing kv kv/tiers engine routing cluster report)
set(traffic_directories io workload workload/agents workload/formats workload/formats/graphs)

set(profiles "${PROJECT_BINARY_DIR}/profiles")
set(parts simulation traffic)
list(TRANSFORM parts REPLACE ".+" "${profiles}/\\0.cpp" OUTPUT_VARIABLE part_sources)
list(TRANSFORM parts REPLACE ".+" "${profiles}/\\0.gcda" OUTPUT_VARIABLE part_counts)

# Each part is one file, so that calls between its directories can be inlined.
foreach(part IN LISTS parts)
  list(TRANSFORM ${part}_directories REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0/*.cpp")
  file(GLOB includes CONFIGURE_DEPENDS ${${part}_directories})
  list(TRANSFORM includes REPLACE ".+" "#include \"\\0\"\n")
  list(JOIN includes "" includes)
  file(CONFIGURE OUTPUT "${profiles}/${part}.cpp" CONTENT "${includes}" @ONLY)
  # Both compilations name their counts after this, whatever their objects are called.
  set_source_files_properties("${profiles}/${part}.cpp" PROPERTIES
                              COMPILE_OPTIONS "-dumpbase;${profiles}/${part}")
endforeach()

function(servecast_recompile target)
  add_library(${target} OBJECT ${part_sources})
  target_include_directories(${target} PRIVATE src data)
  target_link_libraries(${target} PRIVATE deps::boost deps::fmt deps::nlohmann_json deps::simdjson
                                          deps::xxhash deps::zlib_ng)
  # Warnings and lint are for the ordinary compilation. A compiler cache would miss the counts.
  target_compile_options(${target} PRIVATE -w ${ARGN})
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF CXX_COMPILER_LAUNCHER "")
endfunction()

servecast_recompile(servecast_counting -fprofile-generate -fprofile-update=prefer-atomic)
add_executable(servecast-counting)
target_link_libraries(servecast-counting PRIVATE servecast_counting servecast_commands servecast_cli)
target_link_options(servecast-counting PRIVATE -fprofile-generate)

file(GLOB training CONFIGURE_DEPENDS bench/train.py bench/*_trace.py bench/scenarios/*.yaml)
add_custom_command(
  OUTPUT "${profiles}/counted.h"
  COMMAND "${Python_EXECUTABLE}" -B -E "${PROJECT_SOURCE_DIR}/bench/train.py"
          $<TARGET_FILE:servecast-counting> ${part_counts}
  COMMAND "${CMAKE_COMMAND}" -E touch "${profiles}/counted.h"
  DEPENDS $<TARGET_OBJECTS:servecast_counting> ${training}
  COMMENT "Running the scenarios that guide optimization"
  VERBATIM)

# What training never reaches is optimized as usual. The empty header only makes the objects stale.
servecast_recompile(servecast_guided -fprofile-use -fprofile-partial-training
                    -include "${profiles}/counted.h")
target_sources(servecast_guided PRIVATE "${profiles}/counted.h")
foreach(target servecast servecast-live servecast_library _core)
  if(TARGET ${target})
    target_link_libraries(${target} PRIVATE servecast_guided)
  endif()
endforeach()
