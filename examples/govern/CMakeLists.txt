# No CUDA language is needed: the kernels are compiled into the package.
cmake_minimum_required(VERSION 3.25)
project(govern LANGUAGES CXX)

find_package(checkmat 0.1 REQUIRED)

add_executable(govern main.cpp)
target_link_libraries(govern PRIVATE checkmat::checkmat)
