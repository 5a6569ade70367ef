#pragma once

#include <concepts>
#include <string>
#include <variant>

#include <checkmat/checkmat.hpp>

#include "console.hpp"
#include "options.hpp"

namespace checkmat::cli {

#ifdef CHECKMAT_WITH_CUDA
using AnyContext = std::variant<Cpu, Cuda>;
inline bool has_gpu() { return Cuda::device_count() > 0; }
inline AnyContext open_gpu(int number) { return Cuda{CudaOptions{.device = number}}; }
#else
using AnyContext = std::variant<Cpu>;
inline bool has_gpu() { return false; }
inline AnyContext open_gpu(int) { throw DeviceError{"--device cuda: this checkmat was built without CUDA"}; }
#endif

/// Opens the chosen device, and gives `work(context, T{})` for the chosen precision T.
template <std::invocable<Cpu&, double> Work>
[[nodiscard]] Exit on_device(const Options& options, Console& console, Work work) {
  const bool gpu = options.any_device ? has_gpu() : options.gpu.has_value();
  AnyContext any = gpu ? open_gpu(options.gpu.value_or(0)) : AnyContext{Cpu{}};
  return std::visit(
      [&](Backend auto& context) {
        if (options.any_device) console.note("using " + context.name() + " (" + context.description() + ")");
        context.set_checking(!options.no_check);
        return options.precision == "f32" ? work(context, float{}) : work(context, double{});
      },
      any);
}

/// The keys that say what ran, and where.
template <Backend B, Real T>
[[nodiscard]] Json setting(const Options& options, const SparseOperator<B, T>& op) {
  return {{"matrix", options.matrix},
          {"device", op.context().name()},
          {"device_description", op.context().description()},
          {"precision", options.precision},
          {"format", to_string(op.format())}};
}

/// Says so if some of the faults that were asked for changed nothing.
inline void note_missing_faults(const Options& options, Size fired, Console& console) {
  if (!options.inject || fired >= options.faults.count) return;
  console.note(std::to_string(fired) + " of " + std::to_string(options.faults.count) +
               " faults fired; the others changed no bit, or found no such site or step");
}

}  // namespace checkmat::cli
