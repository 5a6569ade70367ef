#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <checkmat/backend/cuda.hpp>
#include <checkmat/formats/csr.hpp>

#include "gpu.hpp"

namespace checkmat::bench {

/// With 32-bit offsets, which suit cuSPARSE best.
template <Real T>
using DeviceCsr = CsrView<T, std::int32_t, Device>;

/// A matrix that can be loaded.
struct Source {
  std::string name;
  std::string path{};                     ///< empty for a model problem
  CsrMatrix<double> (*make)() = nullptr;  ///< for one that is neither
};

/// The four model problems that are far larger than the L2 cache.
[[nodiscard]] std::vector<Source> large_set();

/// The three irregular model problems, with over 5e7 nonzeros each.
[[nodiscard]] std::vector<Source> irregular_set();

/// The four model problems whose factors fill a GPU with work.
[[nodiscard]] std::vector<Source> factor_set();

/// The test data's SPD matrices on which Jacobi-PCG takes so many iterations or more; none if there is no
/// test data.
[[nodiscard]] std::vector<Source> spd_set(int least_iterations = 0);

/// The test data's other matrices; none if there is no test data.
[[nodiscard]] std::vector<Source> general_set();

/// A small stencil of the same family, to load kernels with.
[[nodiscard]] Source miniature(const std::string& model);

/// The environment variable CHECKMAT_TEST_DATA or, if that is unset, the CMake variable.
[[nodiscard]] std::string data_folder();

/// The same uniform numbers in [−1, 1) on every run.
template <Real T = double>
[[nodiscard]] std::vector<T> random_vector(Size size);

/// One matrix: on the device for the entrants, and on the host to verify them.
class Problem {
 public:
  Problem(const Cuda& gpu, const Source& source);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Index rows() const { return host_.rows; }
  [[nodiscard]] Index cols() const { return host_.cols; }

  [[nodiscard]] const CsrMatrix<double>& on_host() const { return host_; }

  [[nodiscard]] DeviceCsr<double> on_device() const {
    return {host_.rows, host_.cols, offsets_.view(), columns_.view(), values_.view()};
  }

  /// The values in FP32.
  [[nodiscard]] Buffer<float, Device> rounded_values(const Cuda& gpu) const;

  /// An amount of memory, in vectors of this problem's length.
  template <std::integral Bytes>
  [[nodiscard]] double in_vectors(Bytes bytes) const {
    return static_cast<double>(bytes) / (static_cast<double>(rows()) * sizeof(double));
  }

  /// Ax, summed on the host in extended precision.
  [[nodiscard]] std::vector<double> product(const std::vector<double>& x) const;

  /// A·1
  [[nodiscard]] std::vector<double> row_sums() const;

  /// The rows in which y is further from Ax than rounding in T can explain, that of A's values included.
  template <Real T>
  [[nodiscard]] Size wrong_rows(const std::vector<T>& x, const std::vector<T>& y) const;

  /// ‖b − Ax‖ / ‖b‖
  [[nodiscard]] double relative_residual(const std::vector<double>& b, const std::vector<double>& x) const;

  /// ‖b − Ax‖ / (‖A‖·‖x‖ + ‖b‖) in the ∞-norm; infinite if x is not finite.
  [[nodiscard]] double backward_error(const std::vector<double>& b, const std::vector<double>& x) const;

 private:
  std::string name_;
  CsrMatrix<double> host_;
  Buffer<std::int32_t, Device> offsets_;
  Buffer<Index, Device> columns_;
  DeviceVector values_;
};

}  // namespace checkmat::bench
