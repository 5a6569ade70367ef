# A parent project that takes checkmat from the git repository at CHECKMAT_URL and builds the examples with it.
cmake_minimum_required(VERSION 3.25)
project(fetch LANGUAGES CXX)

option(BUILD_TESTING "The parent's own tests, which must not switch on checkmat's" ON)

set(chosen_build_type "${CMAKE_BUILD_TYPE}")

include(FetchContent)
FetchContent_Declare(checkmat GIT_REPOSITORY "${CHECKMAT_URL}" GIT_TAG main)
FetchContent_MakeAvailable(checkmat)

foreach(example IN ITEMS solve gemm refactor fem)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE checkmat::checkmat)
endforeach()

# This links only if checkmat is position-independent.
add_library(solve_shared SHARED solve.cpp)
target_link_libraries(solve_shared PRIVATE checkmat::checkmat)

foreach(target IN ITEMS checkmat checkmat_bench checkmat_c test_support)
  if(TARGET ${target})
    message(FATAL_ERROR "checkmat added the target ${target} to its parent")
  endif()
endforeach()
if(NOT "${CMAKE_BUILD_TYPE}" STREQUAL "${chosen_build_type}")
  message(FATAL_ERROR "checkmat chose its parent's build type")
endif()
