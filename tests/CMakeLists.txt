# One program, test_<folder>, for each folder with sources. support/ is shared by all of them.
find_package(Catch2 REQUIRED)
if(Catch2_VERSION VERSION_LESS 2.13)
  message(FATAL_ERROR "The tests need Catch2 2.13 or newer, not ${Catch2_VERSION}. BUILD_TESTING=OFF omits them.")
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
checkmat_compile_options(test_support)
target_compile_definitions(test_support PRIVATE "CHECKMAT_TEST_DATA=\"${CHECKMAT_TEST_DATA}\""
                                                "CHECKMAT_TEST_STORED=\"${CMAKE_CURRENT_SOURCE_DIR}/stored\"")
target_include_directories(test_support PUBLIC . "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(test_support PUBLIC checkmat::checkmat Catch2::Catch2 OpenMP::OpenMP_CXX)
if(CHECKMAT_WITH_CUDA)
  target_link_libraries(test_support PUBLIC CUDA::cudart_static)
endif()
# Catch2 2 puts its whole implementation into this file; optimising it would only slow the build.
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=undefined")

file(GLOB folders CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.cpp)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders support)
if(NOT (CHECKMAT_BUILD_PRELOAD AND TARGET checkmat))  # its tests share the program's JSON library
  list(REMOVE_ITEM folders preload)
endif()
if(NOT TARGET checkmat)
  list(REMOVE_ITEM folders cli)
endif()
if(NOT (TARGET checkmat_mpi AND TARGET checkmat AND MPIEXEC_EXECUTABLE))
  list(REMOVE_ITEM folders mpi)
endif()
if(NOT TARGET checkmat_c)
  list(REMOVE_ITEM folders c_api)
endif()

foreach(folder IN LISTS folders)
  set(target test_${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.cu)
  list(FILTER sources EXCLUDE REGEX "/((gemm|cholesky)/fixture|power/stand_in)/[^/]*$")
  if(NOT CHECKMAT_WITH_CUDA)
    list(FILTER sources EXCLUDE REGEX "\\.cu$")
  endif()
  if(NOT (CHECKMAT_WITH_CUDA AND TARGET checkmat))
    list(FILTER sources EXCLUDE REGEX "/hardened_launch[^/]*$")
  endif()
  add_executable(${target} ${sources})
  checkmat_compile_options(${target})
  # Assertions are slow to optimise, and the kernels are in the libraries.
  target_compile_options(${target} PRIVATE "$<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O1>")
  target_link_libraries(${target} PRIVATE test_support)

  set(discovery "${CMAKE_CURRENT_BINARY_DIR}/${target}.cmake")
  configure_file("${PROJECT_SOURCE_DIR}/cmake/discover_tests.cmake.in" "${discovery}.in" @ONLY)
  file(GENERATE OUTPUT "${discovery}" INPUT "${discovery}.in")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${discovery}")
endforeach()

if(TARGET test_cli)
  add_dependencies(test_cli checkmat)
  target_compile_definitions(test_cli PRIVATE "CHECKMAT_CLI=\"$<TARGET_FILE:checkmat>\"")
  target_link_libraries(test_cli PRIVATE nlohmann_json::nlohmann_json)
  # The rewriter's property tests call it too often to start a process each time.
  foreach(name IN ITEMS launch pragma rewrite source)
    target_sources(test_cli PRIVATE "${PROJECT_SOURCE_DIR}/src/cli/harden/${name}.cpp")
  endforeach()
  target_sources(test_cli PRIVATE "${PROJECT_SOURCE_DIR}/src/cli/screen/session.cpp")  # on simulated devices
endif()
if(CHECKMAT_WITH_CUDA AND TARGET checkmat)
  checkmat_harden(test_checkpoint checkpoint/hardened_launches.cu)
endif()
if(TARGET test_mpi)
  add_dependencies(test_mpi checkmat)
  target_compile_definitions(test_mpi PRIVATE "CHECKMAT_CLI=\"$<TARGET_FILE:checkmat>\""
                                              "CHECKMAT_MPIEXEC=\"${MPIEXEC_EXECUTABLE}\"")
  target_link_libraries(test_mpi PRIVATE nlohmann_json::nlohmann_json)
endif()
if(TARGET test_c_api)
  target_link_libraries(test_c_api PRIVATE checkmat::c)
endif()
# The only NVML whose limits the tests ever set. They load it by its path, from beside themselves.
add_library(test_stand_in_nvml MODULE power/stand_in/nvml.cpp)
checkmat_compile_options(test_stand_in_nvml)
target_compile_features(test_stand_in_nvml PRIVATE cxx_std_20)
set_target_properties(test_stand_in_nvml PROPERTIES LIBRARY_OUTPUT_DIRECTORY "$<TARGET_FILE_DIR:test_power>")
add_dependencies(test_power test_stand_in_nvml)
if(TARGET test_formats)
  target_link_libraries(test_formats PRIVATE ZLIB::ZLIB)
endif()

# test_interpose shares the fixtures of the operations that call a vendor.
foreach(folder IN ITEMS gemm cholesky)
  file(GLOB fixture_sources CONFIGURE_DEPENDS ${folder}/fixture/*.cpp)
  add_library(test_${folder}_fixture STATIC ${fixture_sources})
  checkmat_compile_options(test_${folder}_fixture)
  target_compile_options(test_${folder}_fixture PRIVATE "$<$<CONFIG:Release>:-O1>")
  target_link_libraries(test_${folder}_fixture PUBLIC test_support)
  target_link_libraries(test_${folder} PRIVATE test_${folder}_fixture)
  target_link_libraries(test_interpose PRIVATE test_${folder}_fixture)
endforeach()
target_link_libraries(test_group PRIVATE test_gemm_fixture)
# This one defines the vendors' routines itself, so the linker would otherwise drop their libraries.
target_link_libraries(test_interpose PRIVATE ${CMAKE_DL_LIBS})
target_link_options(test_interpose PRIVATE "LINKER:--no-as-needed")

# Each public header is a translation unit of its own for the plain compiler, with no CUDA include path.
set(mpi_includes ${MPI_CXX_INCLUDE_DIRS})
list(TRANSFORM mpi_includes PREPEND -isystem)
add_test(NAME "headers: each public header compiles alone"
         COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/compile_headers" "${PROJECT_SOURCE_DIR}/include"
                 "${CMAKE_CXX_COMPILER}" -std=c++20 ${CHECKMAT_WARNINGS} -DCHECKMAT_WITH_CUDA
                 "-I${PROJECT_BINARY_DIR}/include" -DOMPI_SKIP_MPICXX ${mpi_includes})
if(NOT TARGET checkmat_mpi)
  set_tests_properties("headers: each public header compiles alone" PROPERTIES ENVIRONMENT "SKIPPED_HEADERS=*/mpi*")
endif()
set_tests_properties("headers: each public header compiles alone" PROPERTIES LABELS slow COST 1000)

file(CONFIGURE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/without_cuda.cpp"
     CONTENT "#include <checkmat/checkmat.hpp>\nconst checkmat::Cuda gpu;\n")
add_test(NAME "headers: a program that lacks the CUDA back end is told so"
         COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only "-I${PROJECT_SOURCE_DIR}/include"
                 "-I${PROJECT_BINARY_DIR}/include" "${CMAKE_CURRENT_BINARY_DIR}/without_cuda.cpp")
set_tests_properties("headers: a program that lacks the CUDA back end is told so" PROPERTIES LABELS slow
                     PASS_REGULAR_EXPRESSION "error: static.assert[^\n]*built without CUDA")

set(check_layers bash "${CMAKE_CURRENT_SOURCE_DIR}/check_layers")
add_test(NAME "layers: includes point one way" COMMAND ${check_layers} "${PROJECT_SOURCE_DIR}")
set(tree "${CMAKE_CURRENT_BINARY_DIR}/wrong-layers")
file(CONFIGURE OUTPUT "${tree}/include/checkmat/ops/product.hpp" CONTENT "")
file(CONFIGURE OUTPUT "${tree}/src/kernels/list.inc" CONTENT "#include <checkmat/ops/product.hpp>\n")
file(CONFIGURE OUTPUT "${tree}/cuda/checkpoint/store.cu" CONTENT "#include \"../../src/kernels/list.inc\"\n")
add_test(NAME "layers: an include that points the wrong way is named" COMMAND ${check_layers} "${tree}")
set_tests_properties("layers: an include that points the wrong way is named" PROPERTIES PASS_REGULAR_EXPRESSION
                     "store.cu: checkpoint may not include include/checkmat/ops/product.hpp")

include(docs/docs.cmake)
