// CHOLMOD's supernodal factorisation, in the better of AMD's and METIS's orders. The program's BLAS is loaded
// first, so CHOLMOD calls that one.

#include "cholesky/solver.hpp"
#include "peers/shared_library.hpp"

#ifdef CHECKMAT_WITH_CHOLMOD

#include <algorithm>
#include <cstddef>

#include <cholmod.h>

#include "contest.hpp"

namespace checkmat::bench {
namespace {

const SharedLibrary& library() {
  static const SharedLibrary loaded{"libcholmod.so." + std::to_string(CHOLMOD_MAIN_VERSION)};
  return loaded;
}

#define CHECKMAT_CHOLMOD(function) CHECKMAT_FIND(library(), function)

class Cholmod : public DirectSolver {
 public:
  Cholmod() : DirectSolver{"cholmod"} {
    CHECKMAT_CHOLMOD(cholmod_l_start)(&common_);
    common_.supernodal = CHOLMOD_SUPERNODAL;
    common_.useGPU = 0;
    common_.nmethods = 2;
    common_.method[0].ordering = CHOLMOD_AMD;
    common_.method[1].ordering = CHOLMOD_METIS;
  }
  Cholmod(const Cholmod&) = delete;
  Cholmod& operator=(const Cholmod&) = delete;
  ~Cholmod() override {
    release();
    finish_(&common_);
  }

  double analyse(const Problem& problem, const std::vector<double>& b) override {
    release();
    common_.memory_usage = common_.memory_inuse;
    copy_lower_triangle(problem.on_host());
    b_ = CHECKMAT_CHOLMOD(cholmod_l_zeros)(b.size(), 1, CHOLMOD_REAL, &common_);
    require_success();
    std::ranges::copy(b, static_cast<double*>(b_->x));
    return sample([&] { factor_ = CHECKMAT_CHOLMOD(cholmod_l_analyze)(a_, &common_); });
  }

  double factor() override {
    return sample([&] { CHECKMAT_CHOLMOD(cholmod_l_factorize)(a_, factor_, &common_); });
  }

  double solve() override {
    auto* const run = CHECKMAT_CHOLMOD(cholmod_l_solve2);
    return sample([&] { run(CHOLMOD_A, factor_, b_, nullptr, &x_, nullptr, &y_, &e_, &common_); });
  }

  [[nodiscard]] std::vector<double> solution() const override {
    const auto* x = static_cast<const double*>(x_->x);
    return {x, x + x_->nrow};
  }

  [[nodiscard]] CholeskyAnalysis analysis() const override {
    return {.factor_nonzeros = static_cast<Size>(common_.lnz), .workspace_bytes = common_.memory_usage};
  }

 private:
  /// By columns that is the upper one, which CHOLMOD permutes with one transposition and not two.
  void copy_lower_triangle(const CsrMatrix<double>& a) {
    const auto n = static_cast<std::size_t>(a.rows);
    a_ = CHECKMAT_CHOLMOD(cholmod_l_allocate_sparse)(n, n, a.columns.size(), 1, 1, 1, CHOLMOD_REAL, &common_);
    require_success();
    Size kept = 0;
    for (Index i = 0; i < a.rows; ++i) {
      for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
        if (a.columns[k] > i) continue;
        static_cast<Size*>(a_->i)[kept] = a.columns[k];
        static_cast<double*>(a_->x)[kept++] = a.values[k];
      }
      static_cast<Size*>(a_->p)[i + 1] = kept;
    }
  }

  void require_success() const {
    verify(common_.status == CHOLMOD_OK, name(), "the status is " + std::to_string(common_.status));
  }

  double sample(const std::invocable auto& work) {
    const double ms = rested_ms(work);
    require_success();
    return ms;
  }

  void release() {
    free_factor_(&factor_, &common_);
    free_sparse_(&a_, &common_);
    for (cholmod_dense** dense : {&b_, &x_, &y_, &e_}) free_dense_(dense, &common_);
  }

  // Found beforehand, since a destructor may not throw.
  decltype(&cholmod_l_free_factor) free_factor_ = CHECKMAT_CHOLMOD(cholmod_l_free_factor);
  decltype(&cholmod_l_free_sparse) free_sparse_ = CHECKMAT_CHOLMOD(cholmod_l_free_sparse);
  decltype(&cholmod_l_free_dense) free_dense_ = CHECKMAT_CHOLMOD(cholmod_l_free_dense);
  decltype(&cholmod_l_finish) finish_ = CHECKMAT_CHOLMOD(cholmod_l_finish);

  cholmod_common common_{};
  cholmod_sparse* a_ = nullptr;
  cholmod_factor* factor_ = nullptr;
  cholmod_dense* b_ = nullptr;
  cholmod_dense* x_ = nullptr;
  cholmod_dense* y_ = nullptr;  ///< this and the next are the solve's workspace
  cholmod_dense* e_ = nullptr;
};

}  // namespace

std::unique_ptr<DirectSolver> make_cholmod() { return std::make_unique<Cholmod>(); }

}  // namespace checkmat::bench

#else

std::unique_ptr<checkmat::bench::DirectSolver> checkmat::bench::make_cholmod() {
  throw MissingPeer{"this build found no CHOLMOD"};
}

#endif
