#pragma once

// checkmat over MPI. It is not part of <checkmat/checkmat.hpp>, since it brings in <mpi.h>.

#include <checkmat/distributed/mpi/preconditioners.hpp>
#include <checkmat/distributed/mpi/rows.hpp>
#include <checkmat/distributed/mpi/sparse_operator.hpp>
#include <checkmat/distributed/mpi/together.hpp>
#include <checkmat/solvers/pcg.hpp>
