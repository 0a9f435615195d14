# libservecast, which exports include/servecast and nothing else, and its CMake package.
add_library(servecast_library SHARED servecast.cpp)
target_link_libraries(servecast_library PRIVATE servecast_study deps::nlohmann_json)
target_include_directories(servecast_library PUBLIC
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(servecast_library PUBLIC cxx_std_20)
target_compile_definitions(servecast_library PRIVATE SERVECAST_VERSION="${PROJECT_VERSION}")
target_link_options(servecast_library PRIVATE LINKER:--exclude-libs,ALL)
# Structs may gain members from one minor version to the next.
set_target_properties(servecast_library PROPERTIES
                      OUTPUT_NAME servecast EXPORT_NAME servecast
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      INSTALL_RPATH "$ORIGIN/servecast")

# Only `cmake --install --component library` installs these, so a wheel lacks them.
set(component COMPONENT library EXCLUDE_FROM_ALL)
install(TARGETS servecast_library EXPORT servecast DESTINATION lib ${component})
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/" DESTINATION include ${component})
install(EXPORT servecast NAMESPACE servecast:: FILE servecastConfig.cmake
        DESTINATION lib/cmake/servecast ${component})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(servecastConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/servecastConfigVersion.cmake"
        DESTINATION lib/cmake/servecast ${component})

foreach(soname IN LISTS SERVECAST_SHIPPED_LIBRARIES)
  file(REAL_PATH "${SERVECAST_DEPS}/lib/${soname}" library)
  install(FILES "${library}" RENAME ${soname} DESTINATION lib/servecast ${component})
endforeach()
set(licenses share/licenses/servecast)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" "${PROJECT_SOURCE_DIR}/THIRD_PARTY_NOTICES.md"
        DESTINATION ${licenses} ${component})
install(DIRECTORY "${SERVECAST_DEPS}/licenses/" DESTINATION ${licenses}/third_party ${component}
        PATTERN gtest EXCLUDE)
