# The flags of checkmat's own targets. All are private: none reaches a project that links to them.

set(CHECKMAT_WARNINGS -Wall -Wextra -Wconversion)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  list(APPEND CHECKMAT_WARNINGS -Wno-restrict)  # g++ 12 raises it inside std::string's operator+
endif()
if(CHECKMAT_WERROR)
  list(APPEND CHECKMAT_WARNINGS -Werror)
endif()

function(checkmat_compile_options target)
  # Bitwise repeatability and compensated sums need each operation rounded as written.
  set(host_flags ${CHECKMAT_WARNINGS} -fno-fast-math -ffp-contract=off)
  list(JOIN host_flags "," nvcc_host_flags)
  set(nvcc_flags --expt-relaxed-constexpr -fmad=false "-Xcompiler=${nvcc_host_flags}")
  if(CHECKMAT_WERROR)
    list(APPEND nvcc_flags -Werror=all-warnings)
  endif()
  if(CMAKE_VERSION VERSION_LESS 3.25.2)  # It does not know that nvcc has C++20.
    list(APPEND nvcc_flags -std=c++20)
    set_target_properties(${target} PROPERTIES CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED OFF CUDA_EXTENSIONS ON)
  else()
    set_target_properties(${target} PROPERTIES CUDA_STANDARD 20)
  endif()
  if("80-real" IN_LIST CMAKE_CUDA_ARCHITECTURES AND "87-real" IN_LIST CMAKE_CUDA_ARCHITECTURES)
    # The two have one instruction set, so both are assembled from one PTX. Making PTX is the slow part.
    set(architectures ${CMAKE_CUDA_ARCHITECTURES})
    list(REMOVE_ITEM architectures 87-real)
    set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES "${architectures}")
    list(APPEND nvcc_flags --generate-code=arch=compute_80,code=sm_87)
  endif()
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${host_flags}>"
    "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_flags}>"
    "$<$<CONFIG:>:-O3>")  # a parent project that chose no build type
  # Under ASan a call for each access compiles faster than an inline test, and the hot loops are in the libraries.
  if(PROJECT_IS_TOP_LEVEL AND CMAKE_CXX_FLAGS MATCHES -fsanitize=address AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU"
     AND NOT target MATCHES "^checkmat_(core|cuda)$")
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:--param=asan-instrumentation-with-call-threshold=0>")
  endif()
  # The runtime is linked by name, which also works for a parent that has not enabled CUDA.
  set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY None CUDA_SEPARABLE_COMPILATION OFF)
endfunction()

# Adds the static library checkmat_<name>, known to users as checkmat::<name>.
function(checkmat_add_library name)
  add_library(checkmat_${name} STATIC ${ARGN})
  add_library(checkmat::${name} ALIAS checkmat_${name})
  set_target_properties(checkmat_${name} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  checkmat_compile_options(checkmat_${name})
  # Under sanitizers -Og compiles much faster than -O1, but the kernels would lose more than that in the tests.
  if(PROJECT_IS_TOP_LEVEL AND CMAKE_CXX_FLAGS MATCHES -fsanitize AND CMAKE_CXX_FLAGS_DEBUG MATCHES -Og)
    target_compile_options(checkmat_${name} PRIVATE "$<$<AND:$<CONFIG:Debug>,$<COMPILE_LANGUAGE:CXX>>:-O1>")
  endif()
endfunction()

# checkmat_share_ptx(TARGET SOURCE...): these sources have no code for Ampere alone, so Turing's PTX serves it too.
function(checkmat_share_ptx target)
  foreach(architecture IN ITEMS 75-real 80-real 87-real)
    if(NOT architecture IN_LIST CMAKE_CUDA_ARCHITECTURES)
      return()
    endif()
  endforeach()
  # Ampere moves from the target's flags to each source's.
  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  get_target_property(options ${target} COMPILE_OPTIONS)
  list(REMOVE_ITEM architectures 80-real)
  string(REPLACE ";--generate-code=arch=compute_80,code=sm_87" "" options "${options}")
  set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES "${architectures}" COMPILE_OPTIONS "${options}")

  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cu$")
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE name)
    set(ptx compute_80)
    if(name IN_LIST ARGN)
      set(ptx compute_75)
    endif()
    set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_OPTIONS
                 --generate-code=arch=${ptx},code=sm_80 --generate-code=arch=${ptx},code=sm_87)
  endforeach()
endfunction()
