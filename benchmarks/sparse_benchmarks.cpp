#include "sparse_benchmarks.hpp"

#include <algorithm>
#include <cstddef>
#include <iostream>
#include <utility>

#include <checkmat/formats/model_problems.hpp>

#include "cases.hpp"

namespace checkmat::bench {
namespace {

/// The best case for cooperation: the GPU has much to do, and the CPU only 16 long rows below the stencil's.
CsrMatrix<double> stencil_with_long_rows() {
  constexpr Index extra_rows = 16;
  constexpr Index length = 2000;
  CsrMatrix<double> a = model_problem("box27:128");
  const std::vector<double> values = random_vector(Size{extra_rows} * length);
  a.values.insert(a.values.end(), values.begin(), values.end());
  for (Index i = 0; i < extra_rows; ++i) {
    for (Index k = 0; k < length; ++k) a.columns.push_back(k * (a.cols / length) + i);
    a.offsets.push_back(std::ssize(a.columns));
  }
  a.rows += extra_rows;
  return a;
}

class SparseList {
 public:
  using Case = decltype(SparseBenchmark::run);

  /// Goes behind the matrix's last benchmark. The name is KIND/MATRIX/VARIANT.
  void add(const std::string& kind, const Source& matrix, const std::string& variant, const std::string& tag,
           const std::string& set, int rounds, const Case& run) {
    const auto same = [&](const SparseBenchmark& other) { return other.matrix.name == matrix.name; };
    const auto behind = std::find_if_not(std::ranges::find_if(list_, same), list_.end(), same);
    list_.insert(behind, {kind + "/" + matrix.name + "/" + variant, tag, set, rounds, matrix, run});
  }

  [[nodiscard]] std::vector<SparseBenchmark> take() { return std::move(list_); }

 private:
  std::vector<SparseBenchmark> list_;
};

void add_products(SparseList& list) {
  for (const Source& a : large_set()) {
    list.add("spmv", a, "f64", "/large-set", "SpMV, large set", 12, spmv_case);
    list.add("spmv", a, "f64/csr", "/large-set", "SpMV on zero-copy CSR, large set", 12, borrowed_spmv_case);
    list.add("spmv", a, "f32", "/large-set", "SpMV in FP32, large set", 12, fp32_spmv_case);
  }
  for (const Source& a : irregular_set()) {
    list.add("spmv", a, "f64", "/irregular", "SpMV, irregular set", 8, spmv_case);
    list.add("spmv", a, "f64/csr", "/irregular", "SpMV on zero-copy CSR, irregular set", 8,
             borrowed_spmv_case);
  }
  for (const Source& a : general_set()) {
    list.add("spmv", a, "f64", "/general", "SpMV, real matrices", 12, spmv_case);
  }
}

void add_cooperation(SparseList& list) {
  const auto add = [&](const Source& a, int ell_width) {
    list.add("spmv", a, "f64/cooperative", "", "SpMV with the COO part on the CPU", 5,
             [ell_width](benchmark::State& state, const Vendor& vendor, const Problem& problem) {
               return cooperative_case(state, vendor, problem, ell_width);
             });
  };
  add({"rmat:22"}, 16);
  add({"circuit:6000000"}, 16);
  for (const Source& a : general_set()) {
    if (a.name == "circuit_4") add(a, 4);
  }
  add({.name = "box27:128-long-rows", .make = stencil_with_long_rows}, 27);
}

void add_solves(SparseList& list) {
  for (const Source& a : large_set()) {
    list.add("pcg", a, "f64", "/large-set", "PCG, large set", 5, capped_pcg_case);
    list.add("pcg", a, "f64/whole", "", "PCG from host arrays, large set", 1, whole_solve_case);
  }
  for (const Source& a : spd_set(101)) {
    list.add("pcg", a, "f64", "/spd", "PCG, real matrices", 5, converging_pcg_case);
  }
  for (const char* name : {"poisson3d:64", "poisson3d:128", "poisson3d:256", "poisson2d:2048"}) {
    list.add("pcg", {name}, "f64/amg", "", "PCG with AMG", 3, amg_case);
  }
  for (const char* name : {"poisson3d:128", "box27x3:40"}) {
    list.add("pcg", {name}, "f64/chebyshev", "", "PCG with Chebyshev", 3, chebyshev_case);
    list.add("pcg", {name}, "f64/block-jacobi", "", "PCG with block-Jacobi", 3, block_jacobi_case);
  }
}

}  // namespace

std::vector<SparseBenchmark> sparse_benchmarks() {
  if (spd_set().empty()) {
    std::cerr << "There is no test data in " << data_folder()
              << ", so the real matrices are left out. CHECKMAT_TEST_DATA names the folder.\n";
  }
  SparseList list;
  add_products(list);
  add_cooperation(list);
  add_solves(list);
  return list.take();
}

}  // namespace checkmat::bench
