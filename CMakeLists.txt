cmake_minimum_required(VERSION 3.25)
project(servecast VERSION 0.1.0 LANGUAGES CXX)

option(SERVECAST_TESTS "Build the tests" OFF)
option(SERVECAST_PYTHON "Build the Python module" OFF)
option(SERVECAST_PGO "With gcc, optimize a release build by a training run" ON)
option(SERVECAST_UNITY "Compile the sources of each directory as one file" ON)
option(SERVECAST_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

# Fused multiply-adds would make results depend on the compiler and the processor.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow
                    -Wno-missing-field-initializers $<$<BOOL:${SERVECAST_WERROR}>:-Werror>)
# When optimizing, gcc 12 sees overlapping copies and unset members in ordinary std::string code.
add_compile_options(
  "$<$<AND:$<CXX_COMPILER_ID:GNU>,$<NOT:$<CONFIG:Debug>>>:-Wno-restrict;-Wno-maybe-uninitialized>")
# It takes a source that is compiled along with others for a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# clang 19 blames std::stable_sort's callers for what libstdc++ 12 uses inside it.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
# Unused code and libraries would slow every start.
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections,--as-needed)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
include(cmake/Dependencies.cmake)
include(cmake/Folder.cmake)
include(cmake/Sanitizers.cmake)
enable_testing()

# The shared libraries that are installed beside whatever links them.
set(SERVECAST_SHIPPED_LIBRARIES libsimdjson.so.33 libz-ng.so.2)

# Each folder may use only those before it; the layering test reads this list.
set(SERVECAST_LAYERS base io config model perfdata timing workload kv engine routing scaling cluster
                     report study library live cli)
foreach(layer IN LISTS SERVECAST_LAYERS)
  add_subdirectory(src/${layer})
endforeach()
add_subdirectory(tools/fit)
if(SERVECAST_TESTS)
  add_subdirectory(tests/fuzz)
endif()

configure_file(cmake/servecast-hub.in servecast-hub @ONLY USE_SOURCE_PERMISSIONS)
configure_file(cmake/servecast-python.in servecast-python @ONLY USE_SOURCE_PERMISSIONS)
if(SERVECAST_PYTHON)
  add_subdirectory(python)
  configure_file(cmake/servecast-ray.in servecast-ray @ONLY USE_SOURCE_PERMISSIONS)
  include(cmake/Wheel.cmake)
endif()

if(SERVECAST_PGO AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_BUILD_TYPE STREQUAL "Release"
   AND NOT CMAKE_CROSSCOMPILING)
  include(cmake/ProfileGuided.cmake)
elseif(CMAKE_BUILD_TYPE STREQUAL "Release")
  # A pass is many small calls among these. The rest would only take longer to link.
  set_target_properties(servecast_kv servecast_engine servecast_cluster servecast
                        PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()
