# libcheckmat_preload.so, and what its tests need beside their own program.
#
# It is loaded ahead of everything else in programs that are not ours, where any library that it needed would take
# the place of the program's own copy. So it needs the C library alone. The checks reach the caller's BLAS and cuBLAS
# through --wrap, and src/preload/host/threads.cpp stands in for libgomp.

if(NOT CHECKMAT_BUILD_PRELOAD)
  return()
endif()

file(GLOB preload_sources CONFIGURE_DEPENDS src/preload/*.cpp src/preload/host/*.cpp)
set(preload_archives checkmat_core)
set(preload_wrapped sgemm_ dgemm_)
if(CHECKMAT_WITH_CUDA)
  file(GLOB preload_gpu_sources CONFIGURE_DEPENDS src/preload/gpu/*.cpp src/preload/gpu/*.cu)
  list(APPEND preload_sources ${preload_gpu_sources})
  list(PREPEND preload_archives checkmat_cuda)
  list(APPEND preload_wrapped cublasCreate_v2 cublasDestroy_v2 cublasGetStatusString cublasSetStream_v2
       cublasSetWorkspace_v2 cublasSetMathMode cublasGemmEx cublasGemmStridedBatchedEx)
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(FILTER preload_sources EXCLUDE REGEX "/threads\\.cpp$")
endif()

add_library(checkmat_preload MODULE ${preload_sources})
checkmat_compile_options(checkmat_preload)
set(preload_exports "${PROJECT_SOURCE_DIR}/src/preload/exports.map")
set_target_properties(checkmat_preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
                                                  LINK_DEPENDS "${preload_exports}" LINKER_LANGUAGE CXX)
target_include_directories(checkmat_preload PRIVATE src "$<TARGET_PROPERTY:checkmat_core,INTERFACE_INCLUDE_DIRECTORIES>")
target_compile_features(checkmat_preload PRIVATE cxx_std_20)
# The loops are in the archives.
target_compile_options(checkmat_preload PRIVATE "$<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O1>")

# By their files, or they would bring their own dependencies.
add_dependencies(checkmat_preload ${preload_archives})
list(TRANSFORM preload_archives REPLACE ".+" "$<TARGET_FILE:\\0>")
list(TRANSFORM preload_wrapped PREPEND "LINKER:--wrap=")
target_link_libraries(checkmat_preload PRIVATE ${preload_archives} ${CMAKE_DL_LIBS})
target_link_options(checkmat_preload PRIVATE ${preload_wrapped} "LINKER:--version-script=${preload_exports}"
                    LINKER:--as-needed LINKER:--gc-sections LINKER:-z,nodelete -pthread)
if(CHECKMAT_WITH_CUDA)
  target_include_directories(checkmat_preload PRIVATE cuda)
  target_link_libraries(checkmat_preload PRIVATE CUDA::cudart_static)
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_link_libraries(checkmat_preload PRIVATE OpenMP::OpenMP_CXX)
endif()
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  include(CheckLinkerFlag)
  check_linker_flag(CXX "-static-libstdc++;-static-libgcc" CHECKMAT_HAS_STATIC_RUNTIME)
  if(CHECKMAT_HAS_STATIC_RUNTIME)
    target_link_options(checkmat_preload PRIVATE -static-libstdc++ -static-libgcc)
  else()
    message(STATUS "checkmat: there is no static libstdc++, so libcheckmat_preload.so will load the system's")
  endif()
  target_link_options(checkmat_preload PRIVATE LINKER:--no-undefined)
endif()

if(NOT CHECKMAT_GROUP_SOURCES STREQUAL "NONE")
  cmake_language(DEFER CALL checkmat_group_sources checkmat_preload BY_FOLDER)
endif()
if(CHECKMAT_INSTALL)
  install(TARGETS checkmat_preload LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endif()

# The tests find these beside their own program, so that the folders bin/ and lib/ can move to another machine.
if(TARGET test_preload)
  get_target_property(preload_tests test_preload SOURCES)
  list(FILTER preload_tests EXCLUDE REGEX "/preload/programs/")
  if(NOT CHECKMAT_WITH_CUDA)
    list(FILTER preload_tests EXCLUDE REGEX "/preload/gpu/")
  endif()
  set_property(TARGET test_preload PROPERTY SOURCES ${preload_tests} "${PROJECT_SOURCE_DIR}/src/preload/json.cpp")
  target_link_libraries(test_preload PRIVATE nlohmann_json::nlohmann_json BLAS::BLAS ${CMAKE_DL_LIBS})

  add_executable(preload_plugin_host tests/preload/programs/plugin_host.cpp)
  add_library(preload_plugin MODULE tests/preload/programs/plugin.cpp)
  set(preload_helpers preload_plugin_host preload_plugin)
  if(CHECKMAT_WITH_CUDA)
    target_link_libraries(test_preload PRIVATE CUDA::cublas CUDA::cublasLt)
    add_library(preload_bad_cublas MODULE tests/preload/programs/bad_cublas.cpp)
    target_link_libraries(preload_bad_cublas PRIVATE CUDA::toolkit)
    list(APPEND preload_helpers preload_bad_cublas)
  endif()
  foreach(helper IN LISTS preload_helpers)
    checkmat_compile_options(${helper})
    target_compile_features(${helper} PRIVATE cxx_std_20)
    target_link_libraries(${helper} PRIVATE ${CMAKE_DL_LIBS})
    set_target_properties(${helper} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
  endforeach()
  add_dependencies(test_preload checkmat_preload ${preload_helpers})
endif()
