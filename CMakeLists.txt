cmake_minimum_required(VERSION 3.25...4.1)
project(checkmat VERSION 0.1.0 DESCRIPTION "Linear algebra that checks and repairs its results" LANGUAGES CXX)

set(CHECKMAT_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO (if a usable nvcc is found), ON or OFF")
set_property(CACHE CHECKMAT_CUDA PROPERTY STRINGS AUTO ON OFF)
option(CHECKMAT_BUILD_CLI "Build the checkmat program" ${PROJECT_IS_TOP_LEVEL})
option(CHECKMAT_BUILD_PRELOAD "Build libcheckmat_preload.so" ${PROJECT_IS_TOP_LEVEL})
option(CHECKMAT_BUILD_BENCHMARKS "Build the benchmarks (they need CUDA)" OFF)
option(CHECKMAT_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})
option(CHECKMAT_WERROR "Treat warnings in checkmat's own sources as errors" OFF)
set(CHECKMAT_GROUP_SOURCES PROGRAMS CACHE STRING "Whose sources are compiled in groups: NONE, PROGRAMS or ALL")
set_property(CACHE CHECKMAT_GROUP_SOURCES PROPERTY STRINGS NONE PROGRAMS ALL)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
  endif()
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endif()
cmake_path(SET default_test_data NORMALIZE "${PROJECT_SOURCE_DIR}/../shared/data")
set(CHECKMAT_TEST_DATA "${default_test_data}" CACHE PATH "The matrices that tests and benchmarks read")
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(GNUInstallDirs)
include(cmake/detect_cuda.cmake)
include(cmake/compile_options.cmake)
include(cmake/harden.cmake)

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(ZLIB REQUIRED)
include(cmake/find_blas.cmake)

# checkmat::core: every folder of src/ but those of the program, the shared libraries and MPI.
configure_file(cmake/version.hpp.in include/checkmat/version.hpp @ONLY)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" src/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "^src/(cli|c_api|preload|distributed/mpi)/")
checkmat_add_library(core ${core_sources})
target_compile_features(checkmat_core PUBLIC cxx_std_20)
target_include_directories(checkmat_core
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>"
         "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
  PRIVATE src)
target_link_libraries(checkmat_core PRIVATE OpenMP::OpenMP_CXX ZLIB::ZLIB LAPACK::LAPACK BLAS::BLAS
                                            ${CMAKE_DL_LIBS})

# checkmat::checkmat: everything that was built.
add_library(checkmat_all INTERFACE)
add_library(checkmat::checkmat ALIAS checkmat_all)
set_target_properties(checkmat_all PROPERTIES EXPORT_NAME checkmat)
target_link_libraries(checkmat_all INTERFACE checkmat::core)

# checkmat::cuda. The static runtime loads the driver on first use, so programs start without one.
if(CHECKMAT_WITH_CUDA)
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS cuda/*.cu cuda/*.cpp)
  checkmat_add_library(cuda ${cuda_sources})
  checkmat_share_ptx(checkmat_cuda cuda/maps.cu cuda/pcg.cu cuda/pcg_iterations.cu cuda/setup.cu cuda/spmv.cu
                     cuda/spread.cu
                     cuda/cholesky/programs.cu cuda/cholesky/sweeps.cu cuda/cholesky/verdicts.cu
                     cuda/checkpoint/redundant.cu cuda/checkpoint/store_digest.cu)
  target_compile_definitions(checkmat_cuda PUBLIC CHECKMAT_WITH_CUDA)
  target_include_directories(checkmat_cuda PRIVATE cuda src)
  target_link_libraries(checkmat_cuda PUBLIC checkmat::core PRIVATE CUDA::cudart_static CUDA::cublas)
  target_link_libraries(checkmat_all INTERFACE checkmat::cuda)
endif()

include(cmake/mpi.cmake)
include(cmake/c_api.cmake)

if(CHECKMAT_BUILD_CLI)
  find_package(CLI11 2.1 REQUIRED)
  find_package(nlohmann_json 3.10 REQUIRED)
  file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
  if(NOT TARGET checkmat_mpi)
    list(FILTER cli_sources EXCLUDE REGEX "/src/cli/mpi/[^/]*$")
  endif()
  add_executable(checkmat ${cli_sources})
  add_executable(checkmat::cli ALIAS checkmat)
  set_target_properties(checkmat PROPERTIES EXPORT_NAME cli)
  checkmat_compile_options(checkmat)
  target_include_directories(checkmat PRIVATE src)
  target_link_libraries(checkmat PRIVATE checkmat::checkmat CLI11::CLI11 nlohmann_json::nlohmann_json
                                         OpenMP::OpenMP_CXX)
  if(CHECKMAT_WITH_CUDA)
    target_sources(checkmat PRIVATE src/cli/campaign/gemm/loops.cu)
    target_include_directories(checkmat PRIVATE cuda)
    target_link_libraries(checkmat PRIVATE CUDA::cudart_static)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  include(cmake/precompile_tests.cmake)
endif()
include(cmake/preload.cmake)
if(CHECKMAT_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
include(cmake/group_sources.cmake)
if(CHECKMAT_INSTALL)
  include(cmake/install.cmake)
endif()
