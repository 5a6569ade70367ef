cmake_minimum_required(VERSION 3.25)
project(ranks LANGUAGES CXX)

find_package(checkmat 0.1 REQUIRED COMPONENTS mpi)

add_executable(ranks main.cpp)
target_link_libraries(ranks PRIVATE checkmat::mpi)
