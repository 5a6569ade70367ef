#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include <checkmat/check/injector.hpp>
#include <checkmat/ops/gemm_options.hpp>
#include <checkmat/ops/sparse_options.hpp>

namespace checkmat::cli {

enum class Exit : std::uint8_t { usable = 0, not_converged = 1, bad_input = 2, failed = 3, found_wrong = 4 };

enum class Command : std::uint8_t {
  info,
  solve,
  multiply,
  gemm_campaign,
  spmv_campaign,
  pcg_campaign,
  cholesky_campaign,
  screen
};

inline constexpr std::array all_kinds{FaultKind::bit, FaultKind::zero,  FaultKind::random,
                                      FaultKind::nan, FaultKind::burst, FaultKind::tile};
inline constexpr std::array screen_sites{Site::compute, Site::output};
inline constexpr std::array gemm_sites{Site::compute, Site::output, Site::checksum};
inline constexpr std::array spmv_sites{Site::compute, Site::output, Site::matrix_value, Site::matrix_index,
                                       Site::checksum};
inline constexpr std::array pcg_sites{Site::compute,        Site::output,   Site::matrix_value,
                                      Site::matrix_index,   Site::vector,   Site::scalar,
                                      Site::preconditioner, Site::snapshot, Site::checksum};
inline constexpr std::array factor_sites{Site::compute,      Site::output, Site::matrix_value,
                                         Site::matrix_index, Site::factor, Site::checksum};
inline constexpr std::array cholesky_sites{Site::compute,      Site::output, Site::matrix_value,
                                           Site::matrix_index, Site::vector, Site::factor,
                                           Site::checksum};

/// The command line, parsed and checked.
struct Options {
  Command command = Command::info;
  std::string matrix;
  std::optional<std::string> right;  ///< --rhs, or the B of a product
  std::optional<std::string> guess;
  std::optional<std::string> output;
  bool json = false;

  bool any_device = true;
  std::optional<int> gpu;     ///< unless any_device; the CPU if unset
  bool numbered_gpu = false;  ///< whether it was named as cuda:N
  std::string precision = "f64";
  SparseOptions sparse;
  GemmOptions gemm;
  bool no_check = false;

  std::string method = "pcg";
  std::string preconditioner = "jacobi";
  std::optional<int> block_size;
  std::string ordering = "nested-dissection";
  std::optional<double> rtol;
  std::optional<double> atol;
  std::optional<Size> max_iterations;
  std::optional<int> check_interval;

  bool inject = false;  ///< whether faults.kind and faults.count were given
  FaultOptions faults;
  std::string phase;  ///< of Cholesky, that the faults strike: "factor", "solve", or empty for both
  Size trials = 1000;

  bool fault_free = false;  ///< --inject none
  std::optional<Size> trials_per_bit;
  double beta = 0;
  bool async = false;

  std::optional<std::string> checkpoint;  ///< the folder
  std::optional<Size> checkpoint_every;   ///< in iterations

  double seconds = 60;
  std::string only_precision;  ///< of a screen; empty for all
};

/// The options, or the exit code if the help, the version or a usage error was printed instead.
[[nodiscard]] std::variant<Options, Exit> parse_options(int argc, const char* const* argv);

}  // namespace checkmat::cli
