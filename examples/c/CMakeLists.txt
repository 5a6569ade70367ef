# The component c is the shared library, which needs neither C++ nor CUDA in this project.
cmake_minimum_required(VERSION 3.25)
project(c LANGUAGES C)

find_package(checkmat 0.1 REQUIRED COMPONENTS c)

add_executable(heat main.c)
target_link_libraries(heat PRIVATE checkmat::c)
