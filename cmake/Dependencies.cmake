# Unpacks the packages of dependencies.lock and gives each library a target, deps::NAME.

set(SERVECAST_DEPS "${PROJECT_BINARY_DIR}/deps" CACHE PATH "Where dependencies are unpacked")
set(SERVECAST_CHANNEL "conda-forge" CACHE STRING "conda-forge, or the URL of a mirror of it")

set(lock "${CMAKE_CURRENT_LIST_DIR}/dependencies.lock")
if(SERVECAST_PORTABLE)
  # Later builds of ZeroMQ need a newer libstdc++ than RHEL 9 has.
  file(READ "${lock}" packages)
  file(READ "${CMAKE_CURRENT_LIST_DIR}/portable/zeromq.lock" zeromq)
  string(REGEX REPLACE "[^\n]*/zeromq-[^\n]*\n" "${zeromq}" packages "${packages}")
  set(lock "${PROJECT_BINARY_DIR}/dependencies.lock")
  file(CONFIGURE OUTPUT "${lock}" CONTENT "${packages}")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${lock}")
file(SHA256 "${lock}" lock_hash)
if(NOT EXISTS "${SERVECAST_DEPS}/${lock_hash}.stamp")
  message(STATUS "Unpacking dependencies into ${SERVECAST_DEPS}")
  execute_process(
    COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/install_dependencies.py" "${lock}"
            "${SERVECAST_DEPS}" "${SERVECAST_CHANNEL}"
    RESULT_VARIABLE failed
    ERROR_VARIABLE reason)
  if(failed)
    message(FATAL_ERROR "Cannot fetch the packages of ${lock}. Check the network, or set "
                        "SERVECAST_CHANNEL to a mirror of conda-forge.\n${reason}")
  endif()
  file(TOUCH "${SERVECAST_DEPS}/${lock_hash}.stamp")
endif()

function(servecast_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES;DEFINITIONS")
  list(TRANSFORM arg_LIBRARIES PREPEND "${SERVECAST_DEPS}/lib/")
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(deps::${name} SYSTEM INTERFACE "${SERVECAST_DEPS}/include")
  target_link_libraries(deps::${name} INTERFACE ${arg_LIBRARIES})
  target_compile_definitions(deps::${name} INTERFACE ${arg_DEFINITIONS})
endfunction()

servecast_dependency(boost)
servecast_dependency(cli11)
servecast_dependency(fmt)
servecast_dependency(gtest LIBRARIES libgtest_main.so libgmock.so libgtest.so)
servecast_dependency(indicators)
servecast_dependency(msgpack DEFINITIONS MSGPACK_NO_BOOST)
servecast_dependency(nlohmann_json)
servecast_dependency(openssl LIBRARIES libssl.a libcrypto.a)
target_link_libraries(deps::openssl INTERFACE ${CMAKE_DL_LIBS})
servecast_dependency(prometheus LIBRARIES libprometheus-cpp-core.so)
servecast_dependency(simdjson LIBRARIES libsimdjson.so)
servecast_dependency(xxhash DEFINITIONS XXH_INLINE_ALL)
servecast_dependency(yaml_cpp LIBRARIES libyaml-cpp.a DEFINITIONS YAML_CPP_STATIC_DEFINE)
servecast_dependency(zeromq LIBRARIES libzmq.so)
servecast_dependency(zlib_ng LIBRARIES libz-ng.so DEFINITIONS WITH_GZFILEOP)
