# Installs the headers, the libraries, the program and the package that find_package(checkmat) reads. CPack archives them.
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/checkmat")

install(DIRECTORY include/ "${PROJECT_BINARY_DIR}/include/" TYPE INCLUDE FILES_MATCHING PATTERN "*.hpp")
install(FILES LICENSE TYPE DOC)
install(TARGETS checkmat_all checkmat_core EXPORT checkmat-targets)
if(CHECKMAT_WITH_CUDA)
  install(TARGETS checkmat_cuda EXPORT checkmat-targets)
endif()

if(TARGET checkmat_mpi)
  install(TARGETS checkmat_mpi EXPORT checkmat-mpi-targets)
  install(EXPORT checkmat-mpi-targets NAMESPACE checkmat:: DESTINATION "${package_dir}")
endif()

# cuBLAS, and perhaps BLAS, lie outside the loader's usual folders.
function(checkmat_install_rpath target)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  if(CHECKMAT_WITH_CUDA)  # CMake would leave out a folder that the compiler searches by itself
    cmake_path(GET CUDA_cublas_LIBRARY PARENT_PATH cublas_dir)
    if(NOT cublas_dir MATCHES "^/usr/lib(64|/[^/]+-linux-gnu)?$")
      set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "${cublas_dir}")
    endif()
  endif()
endfunction()

if(TARGET checkmat)
  checkmat_install_rpath(checkmat)
  install(TARGETS checkmat EXPORT checkmat-targets)
endif()
if(TARGET checkmat_c)
  # An export of its own, which a project without C++ can load.
  checkmat_install_rpath(checkmat_c)
  install(DIRECTORY include/ TYPE INCLUDE FILES_MATCHING PATTERN "*.h")
  install(TARGETS checkmat_c EXPORT checkmat-c-targets)
  install(EXPORT checkmat-c-targets NAMESPACE checkmat:: DESTINATION "${package_dir}")
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY "${CMAKE_INSTALL_FULL_LIBDIR}"
             OUTPUT_VARIABLE headers_from_libraries)
  configure_file(cmake/checkmat.pc.in checkmat.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/checkmat.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endif()
install(EXPORT checkmat-targets NAMESPACE checkmat:: DESTINATION "${package_dir}")

configure_package_config_file(cmake/checkmat-config.cmake.in checkmat-config.cmake
                              INSTALL_DESTINATION "${package_dir}")
write_basic_package_version_file(checkmat-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/checkmat-config.cmake" "${PROJECT_BINARY_DIR}/checkmat-config-version.cmake"
              cmake/harden.cmake
        DESTINATION "${package_dir}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME "checkmat-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
  if(CHECKMAT_WITH_CUDA)
    string(APPEND CPACK_PACKAGE_FILE_NAME "-cuda${CUDAToolkit_VERSION_MAJOR}")
  endif()
  set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
  set(CPACK_SOURCE_GENERATOR TGZ)
  string(REGEX REPLACE "[][+.*?^$()|\\]" "\\\\\\0" root "${PROJECT_SOURCE_DIR}")
  set(CPACK_SOURCE_IGNORE_FILES "^${root}/(\\.git|build[^/]*)/" "^${root}/(summary|CMakeUserPresets)\\.json$")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
