cmake_minimum_required(VERSION 3.25)
project(fortran LANGUAGES Fortran)

find_package(checkmat 0.1 REQUIRED COMPONENTS c)

add_executable(poisson checkmat.f90 main.f90)
target_link_libraries(poisson PRIVATE checkmat::c)
