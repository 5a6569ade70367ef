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
                      OpenMP::OpenMP_CXX CUDA::cublas CUDA::cusparse CUDA::cudart_static)
# A copy of the program on another machine finds the shared libraries that lie beside it.
set_target_properties(checkmat_bench PROPERTIES BUILD_RPATH "$ORIGIN")
