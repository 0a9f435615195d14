# What a wheel holds beside python/servecast. The command and the module land in folders that only
# the installer knows, so each has its own copy of the shared libraries.

# Set in every build, so that packing a wheel from a build folder links nothing again.
set_target_properties(servecast servecast-live PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/servecast")
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN")
if(NOT SKBUILD)
  return()
endif()

install(TARGETS servecast servecast-live DESTINATION "${SKBUILD_SCRIPTS_DIR}")
install(TARGETS _core DESTINATION servecast)

foreach(soname IN LISTS SERVECAST_SHIPPED_LIBRARIES)
  file(REAL_PATH "${SERVECAST_DEPS}/lib/${soname}" library)
  install(FILES "${library}" RENAME ${soname} DESTINATION "${SKBUILD_DATA_DIR}/lib/servecast")
  install(FILES "${library}" RENAME ${soname} DESTINATION servecast)
endforeach()
foreach(soname libprometheus-cpp-core.so.1.3 libsodium.so.23 libzmq.so.5)
  file(REAL_PATH "${SERVECAST_DEPS}/lib/${soname}" library)
  install(FILES "${library}" RENAME ${soname} DESTINATION "${SKBUILD_DATA_DIR}/lib/servecast")
endforeach()

set(licenses "${SKBUILD_METADATA_DIR}/licenses/third_party")
install(DIRECTORY "${SERVECAST_DEPS}/licenses/" DESTINATION "${licenses}" PATTERN gtest EXCLUDE)
install(DIRECTORY "${PROJECT_BINARY_DIR}/page/plotly" DESTINATION "${licenses}")

get_target_property(nanobind_root _core NANOBIND_ROOT)
file(GLOB nanobind_license "${nanobind_root}-*.dist-info/licenses/LICENSE")
install(FILES "${nanobind_license}" DESTINATION "${licenses}/nanobind")
# nanobind carries robin-map with no licence file; its header opens with the text.
file(READ "${nanobind_root}/ext/robin_map/include/tsl/robin_map.h" header)
string(REGEX REPLACE "#ifndef TSL_ROBIN_MAP_H.*" "" robin_map_license "${header}")
file(WRITE "${PROJECT_BINARY_DIR}/robin-map/LICENSE" "${robin_map_license}")
install(DIRECTORY "${PROJECT_BINARY_DIR}/robin-map" DESTINATION "${licenses}")
