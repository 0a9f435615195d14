# The compiler of `make portable-wheel`: toolchain.lock's gcc, which links against an old glibc.

cmake_path(SET toolchain NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../build/portable/toolchain")
set(CMAKE_CXX_COMPILER "${toolchain}/bin/x86_64-conda-linux-gnu-g++")
# That glibc keeps threads in a library of their own.
set(CMAKE_CXX_FLAGS_INIT -pthread)

# libstdc++ is linked in and hidden, as numpy and the shipped libraries load the system's.
set(flags "-static-libstdc++ -Wl,--exclude-libs,ALL")
# gcc's own specs undo conda-forge's, which would put the toolchain's folder in every RPATH.
string(APPEND flags " -specs=builtin.specs -Wl,-rpath-link,\"${toolchain}/lib\"")
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "${flags}")
endforeach()

set(SERVECAST_PORTABLE ON)
