# checkmat::c: libcheckmat.so, which holds the static libraries and exports only the functions of checkmat.h.
option(CHECKMAT_BUILD_C_API "Build the shared library with the C API" ${PROJECT_IS_TOP_LEVEL})
if(NOT CHECKMAT_BUILD_C_API)
  return()
endif()

file(GLOB c_api_sources CONFIGURE_DEPENDS src/c_api/*.cpp)
set(c_api_exports "${PROJECT_SOURCE_DIR}/src/c_api/exports.map")
add_library(checkmat_c SHARED ${c_api_sources})
add_library(checkmat::c ALIAS checkmat_c)
# Later releases only add to the ABI, so the SONAME stays.
set_target_properties(checkmat_c PROPERTIES EXPORT_NAME c OUTPUT_NAME checkmat SOVERSION 1
                                            LINK_DEPENDS "${c_api_exports}")
checkmat_compile_options(checkmat_c)
# These sources only pass arguments on; the kernels are in the static libraries.
target_compile_options(checkmat_c PRIVATE "$<$<CONFIG:Release>:-O1>" -fno-semantic-interposition)
target_include_directories(checkmat_c PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                             "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(checkmat_c PRIVATE checkmat::core $<TARGET_NAME_IF_EXISTS:checkmat::cuda>)
# nodelete: OpenMP's threads outlive a dlclose().
target_link_options(checkmat_c PRIVATE "LINKER:--version-script=${c_api_exports}" "LINKER:-z,nodelete"
                                       "$<$<CXX_COMPILER_ID:GNU>:LINKER:--no-undefined>")
if(NOT CHECKMAT_GROUP_SOURCES STREQUAL "NONE")
  cmake_language(DEFER CALL checkmat_group_sources checkmat_c)
endif()
