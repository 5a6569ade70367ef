# Parsing Catch2 and the standard library is about a third of a test's compile time, so the test programs share
# one precompiled header. checkmat's own headers stay out of it, and clang-tidy, which reads none, still finds a
# missing #include. CMAKE_DISABLE_PRECOMPILE_HEADERS switches it off.

# Unless it is told otherwise, ccache passes over whatever uses a precompiled header, and the cache is worth more.
if(CMAKE_DISABLE_PRECOMPILE_HEADERS
   OR (CMAKE_CXX_COMPILER_LAUNCHER AND NOT "$ENV{CCACHE_SLOPPINESS}" MATCHES pch_defines))
  return()
endif()

set(headers algorithm array chrono cmath filesystem functional memory memory_resource numeric optional random ranges
    sstream string vector support/test.hpp)
list(TRANSFORM headers REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")

file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(test_precompiled OBJECT "${PROJECT_BINARY_DIR}/precompiled.cpp")
target_precompile_headers(test_precompiled PRIVATE ${headers})
target_compile_options(test_precompiled PRIVATE "$<TARGET_PROPERTY:test_ops,COMPILE_OPTIONS>")
target_link_libraries(test_precompiled PRIVATE test_support)
set_target_properties(test_precompiled PROPERTIES OPTIMIZE_DEPENDENCIES ON)

get_directory_property(targets DIRECTORY tests BUILDSYSTEM_TARGETS)
foreach(target IN LISTS targets)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    target_precompile_headers(${target} REUSE_FROM test_precompiled)
    # A source with flags of its own parses the headers itself.
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Wno-error=invalid-pch>")
  endif()
endforeach()
