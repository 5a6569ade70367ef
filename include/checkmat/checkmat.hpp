#pragma once

// All of checkmat. CHECKMAT_WITH_CUDA is defined for targets that link the CUDA back end.

#include <checkmat/backend/cpu.hpp>
#include <checkmat/backend/cuda.hpp>
#include <checkmat/backend/transfer.hpp>
#include <checkmat/check/injector.hpp>
#include <checkmat/checkpoint/acceptability.hpp>
#include <checkmat/checkpoint/flow.hpp>
#include <checkmat/checkpoint/interval.hpp>
#include <checkmat/checkpoint/placement.hpp>
#include <checkmat/checkpoint/redundant.hpp>
#include <checkmat/checkpoint/store.hpp>
#include <checkmat/core/buffer.hpp>
#include <checkmat/core/error.hpp>
#include <checkmat/core/event.hpp>
#include <checkmat/core/report.hpp>
#include <checkmat/formats/csr.hpp>
#include <checkmat/formats/matrix_file.hpp>
#include <checkmat/formats/model_problems.hpp>
#include <checkmat/ops/gemm.hpp>
#include <checkmat/ops/sparse_operator.hpp>
#include <checkmat/power/files.hpp>
#include <checkmat/power/governor.hpp>
#include <checkmat/power/nvml.hpp>
#include <checkmat/power/nvml_limits.hpp>
#include <checkmat/power/pacer.hpp>
#include <checkmat/power/runner.hpp>
#include <checkmat/power/simulation.hpp>
#include <checkmat/solvers/amg.hpp>
#include <checkmat/solvers/block_jacobi.hpp>
#include <checkmat/solvers/chebyshev.hpp>
#include <checkmat/solvers/cholesky.hpp>
#include <checkmat/solvers/custom_operator.hpp>
#include <checkmat/solvers/jacobi.hpp>
#include <checkmat/solvers/pcg.hpp>
#include <checkmat/version.hpp>
