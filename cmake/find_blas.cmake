# The CPU's dense products call dgemm_ and sgemm_, with 32-bit integers. BLA_VENDOR chooses the library.
find_package(BLAS)
if(NOT BLAS_FOUND)
  message(FATAL_ERROR "checkmat needs a BLAS library. On Debian and Ubuntu: apt-get install libopenblas-dev")
elseif(BLA_SIZEOF_INTEGER EQUAL 8)
  message(FATAL_ERROR "checkmat calls BLAS with 32-bit integers, but BLA_SIZEOF_INTEGER is 8.")
elseif(BLAS_LIBRARIES MATCHES "/libblas\\.[^/]*$" AND NOT BLA_VENDOR)
  message(STATUS "checkmat: ${BLAS_LIBRARIES} may be the slow reference BLAS; OpenBLAS is used if it is installed")
endif()

# Sparse Cholesky also calls dpotrf_ and spotrf_. OpenBLAS and MKL have them.
find_package(LAPACK)
if(NOT LAPACK_FOUND)
  message(FATAL_ERROR "checkmat needs a LAPACK library. On Debian and Ubuntu: apt-get install libopenblas-dev")
endif()
