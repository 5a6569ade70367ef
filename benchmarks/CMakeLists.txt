if(NOT CHECKMAT_WITH_CUDA)
  message(FATAL_ERROR "The benchmarks need the CUDA back end, but ${cuda_obstacle}")
endif()
find_package(benchmark REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
add_executable(checkmat_bench ${sources})
checkmat_compile_options(checkmat_bench)
target_compile_definitions(checkmat_bench PRIVATE "CHECKMAT_TEST_DATA=\"${CHECKMAT_TEST_DATA}\"")
target_include_directories(checkmat_bench PRIVATE . "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(checkmat_bench PRIVATE checkmat::checkmat benchmark::benchmark nlohmann_json::nlohmann_json
                      OpenMP::OpenMP_CXX CUDA::cublas CUDA::cusparse CUDA::cudart_static ${CMAKE_DL_LIBS})
# A copy of the program on another machine finds the shared libraries that lie beside it.
set_target_properties(checkmat_bench PROPERTIES BUILD_RPATH "$ORIGIN")

# An optional peer is compiled against its header and loaded at run time, from where it was found or from
# the loader's path.
function(add_optional_peer name)
  set(include_dir "${CHECKMAT_${name}_INCLUDE_DIR}")
  target_compile_definitions(checkmat_bench PRIVATE CHECKMAT_WITH_${name})
  target_include_directories(checkmat_bench SYSTEM PRIVATE "${include_dir}")
  if(CHECKMAT_${name}_LIBRARY)
    cmake_path(GET CHECKMAT_${name}_LIBRARY PARENT_PATH folder)
    if(NOT folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
      set_property(TARGET checkmat_bench APPEND PROPERTY BUILD_RPATH "${folder}")
    endif()
  endif()
  message(STATUS "checkmat: the benchmarks compare with ${name} (${include_dir})")
endfunction()

find_path(CHECKMAT_CUDSS_INCLUDE_DIR cudss.h DOC "The folder of cuDSS 0.7's header, for the benchmarks")
find_library(CHECKMAT_CUDSS_LIBRARY NAMES libcudss.so.0 DOC "cuDSS, for the benchmarks")
if(CHECKMAT_CUDSS_INCLUDE_DIR)
  file(STRINGS "${CHECKMAT_CUDSS_INCLUDE_DIR}/cudss.h" cudss_version REGEX "define CUDSS_VERSION_M(AJ|IN)OR")
  if(cudss_version MATCHES "MAJOR +0;.*MINOR +7$")
    add_optional_peer(CUDSS)
  else()
    message(STATUS "checkmat: the cuDSS in ${CHECKMAT_CUDSS_INCLUDE_DIR} is not version 0.7, so it is left out")
  endif()
endif()

find_path(CHECKMAT_CHOLMOD_INCLUDE_DIR cholmod.h PATH_SUFFIXES suitesparse
          DOC "The folder of CHOLMOD's header, for the benchmarks")
find_library(CHECKMAT_CHOLMOD_LIBRARY cholmod DOC "CHOLMOD, for the benchmarks")
if(CHECKMAT_CHOLMOD_INCLUDE_DIR)
  add_optional_peer(CHOLMOD)
endif()
