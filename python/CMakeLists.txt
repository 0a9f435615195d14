find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# STABLE_ABI takes effect only in the portable wheel, and from Python 3.12.
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS bindings.cpp)
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    target_compile_options(${library} PRIVATE -w)
  endif()
endforeach()
target_link_libraries(_core PRIVATE servecast_study)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
target_compile_definitions(_core PRIVATE SERVECAST_VERSION="${PROJECT_VERSION}")
set_target_properties(_core PROPERTIES NANOBIND_ROOT "${NB_DIR}")

# This folder of the build is an importable copy of the package.
set(package "${CMAKE_CURRENT_BINARY_DIR}/servecast")
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS servecast/*)
list(FILTER modules EXCLUDE REGEX __pycache__)
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK "${module}" "${package}/${name}" SYMBOLIC)
endforeach()
