servecast_folder(report USES cluster NEEDS boost nlohmann_json)

# The page of report.html is packed into one file, which the assembler includes.
set(packer "${PROJECT_SOURCE_DIR}/cmake/pack_page.py")
set(packed_page "${PROJECT_BINARY_DIR}/page/page.html")
file(GLOB page_sources CONFIGURE_DEPENDS html/page/*)
add_custom_command(
  OUTPUT "${packed_page}"
  COMMAND "${Python_EXECUTABLE}" "${packer}" "${CMAKE_CURRENT_SOURCE_DIR}/html/page"
          "${PROJECT_BINARY_DIR}/page"
  DEPENDS "${packer}" ${page_sources}
  VERBATIM)
set_source_files_properties(
  html/document.cpp
  PROPERTIES OBJECT_DEPENDS "${packed_page}"
             COMPILE_DEFINITIONS
             "SERVECAST_PAGE=\"${packed_page}\";SERVECAST_VERSION=\"${PROJECT_VERSION}\"")
