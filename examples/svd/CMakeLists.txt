# LAPACK makes the factors. No CUDA language is needed: the kernels are compiled into the package.
cmake_minimum_required(VERSION 3.25)
project(svd LANGUAGES CXX)

find_package(checkmat 0.1 REQUIRED)
find_package(LAPACK REQUIRED)

add_executable(svd main.cpp)
target_link_libraries(svd PRIVATE checkmat::checkmat LAPACK::LAPACK)
