cmake_minimum_required(VERSION 3.25)
project(size_fleet LANGUAGES CXX)

find_package(servecast 0.1 REQUIRED)

add_executable(size_fleet size_fleet.cpp)
target_link_libraries(size_fleet PRIVATE servecast::servecast)
