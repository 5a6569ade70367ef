# The code in README.md and docs/ is compiled straight from the Markdown. A test whose tools are missing is not defined.
function(checkmat_docs_test name kind)
  add_test(NAME "docs: ${name}"
           COMMAND bash "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check" "${PROJECT_SOURCE_DIR}" ${kind} ${ARGN})
  set_tests_properties("docs: ${name}" PROPERTIES LABELS slow)
endfunction()

block()
  set(warnings ${CHECKMAT_WARNINGS} -Werror -Wno-unused-variable -Wno-unused-but-set-variable)
  set(headers "-I${PROJECT_SOURCE_DIR}/include" "-I${PROJECT_BINARY_DIR}/include" -DCHECKMAT_WITH_CUDA)
  set(cpp "${CMAKE_CXX_COMPILER}" -std=c++20 ${warnings} ${headers})

  checkmat_docs_test("the C blocks compile" c "${CMAKE_CXX_COMPILER}" -x c -std=c99 -pedantic ${warnings} ${headers})
  # One block is a test. -isystem would disturb the standard headers if Catch2 lies among them.
  set(catch "$<TARGET_PROPERTY:Catch2::Catch2,INTERFACE_INCLUDE_DIRECTORIES>")
  checkmat_docs_test("the C++ blocks compile" cpp ${cpp} "-I${PROJECT_SOURCE_DIR}/tests"
                     "$<$<BOOL:${catch}>:-idirafter$<JOIN:${catch},$<SEMICOLON>-idirafter>>" COMMAND_EXPAND_LISTS)
  if(TARGET checkmat_mpi)
    list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_headers)
    checkmat_docs_test("the MPI blocks compile" mpi ${cpp} -DCHECKMAT_WITH_MPI -DOMPI_SKIP_MPICXX ${mpi_headers})
  endif()
  if(CHECKMAT_WITH_CUDA AND TARGET checkmat)
    list(JOIN warnings "," host_warnings)
    set(nvcc "${CMAKE_CUDA_COMPILER}" -std=c++20 -Werror=all-warnings -diag-suppress=177,550  # unused variables
             -Wno-deprecated-gpu-targets "-Xcompiler=${host_warnings},-fsyntax-only")
    if(CMAKE_CUDA_HOST_COMPILER)
      list(APPEND nvcc "-ccbin=${CMAKE_CUDA_HOST_COMPILER}")
    endif()
    checkmat_docs_test("the CUDA blocks compile" cuda ${nvcc} ${headers})
    set_tests_properties("docs: the CUDA blocks compile" PROPERTIES ENVIRONMENT "CHECKMAT_PROGRAM=$<TARGET_FILE:checkmat>")
  endif()
endblock()

checkmat_docs_test("the shell blocks parse" shell)
checkmat_docs_test("the other blocks are excerpts of examples" excerpt)
checkmat_docs_test("the links resolve" links)

add_test(NAME "docs: a planted mistake is named" COMMAND bash "${CMAKE_CURRENT_LIST_DIR}/planted" "${CMAKE_CXX_COMPILER}")
set_tests_properties("docs: a planted mistake is named" PROPERTIES LABELS slow)
