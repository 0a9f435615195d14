# Compiles the sources of each directory of a target as one file, which takes a third of the time
# and lints in a sixth. So names local to a source must be unique within its directory.
function(servecast_unite target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP UNITY_BUILD ${SERVECAST_UNITY})
endfunction()

# Builds the current folder of src/ as the library servecast_NAME, and tests/NAME as test_NAME.
# USES names other folders; NEEDS names dependencies, which stay out of its headers.
function(servecast_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;NEEDS")
  list(TRANSFORM arg_USES PREPEND servecast_)
  list(TRANSFORM arg_NEEDS PREPEND deps::)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(servecast_${name} STATIC ${sources})
  servecast_unite(servecast_${name})
  target_include_directories(servecast_${name} PUBLIC "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(servecast_${name} PUBLIC ${arg_USES} PRIVATE ${arg_NEEDS})
  servecast_tests(${name} ${arg_NEEDS})
endfunction()

# Builds tests/NAME as test_NAME, linked with servecast_NAME, if any, and the further arguments.
function(servecast_tests name)
  file(GLOB tests CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/${name}/*.cpp")
  if(SERVECAST_TESTS AND tests)
    add_executable(test_${name} ${tests})
    servecast_unite(test_${name})
    target_include_directories(test_${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
    target_link_libraries(test_${name} PRIVATE $<TARGET_NAME_IF_EXISTS:servecast_${name}>
                          deps::gtest ${ARGN})
    set_target_properties(test_${name} PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
    # Optimizing test bodies takes longer than running them.
    target_compile_options(test_${name} PRIVATE -O0)
    add_test(NAME ${name} COMMAND test_${name})
  endif()
endfunction()
