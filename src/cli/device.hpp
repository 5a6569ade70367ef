#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <variant>

#include <checkmat/checkmat.hpp>

#include "console.hpp"
#include "options.hpp"

#ifdef CHECKMAT_WITH_CUDA
#include "device_call.hpp"
#endif

namespace checkmat::cli {

#ifdef CHECKMAT_WITH_CUDA
using AnyContext = std::variant<Cpu, Cuda>;
inline int gpu_count() { return Cuda::device_count(); }

/// It stays the thread's current device, or each call would end by going back to GPU 0, and so depend on
/// that.
inline AnyContext open_gpu(int number) {
  Cuda gpu{CudaOptions{.device = number}};
  detail::check(cudaSetDevice(number), "to open the GPU");
  return gpu;
}
#else
using AnyContext = std::variant<Cpu>;
inline int gpu_count() { return 0; }
inline AnyContext open_gpu(int) { throw DeviceError{"--device cuda: this checkmat was built without CUDA"}; }
#endif
inline bool has_gpu() { return gpu_count() > 0; }

/// Opens the chosen device, and gives `work(context)`. A device that fails once it is open, as when the CUDA
/// context is lost, is a fault and not bad input: `supervise` tells the two apart by the exit code.
template <std::invocable<Cpu&> Work>
[[nodiscard]] Exit with_context(const Options& options, Console& console, Work work) {
  const bool gpu = options.any_device ? has_gpu() : options.gpu.has_value();
  AnyContext any = gpu ? open_gpu(options.gpu.value_or(0)) : AnyContext{Cpu{}};
  return std::visit(
      [&](Backend auto& context) {
        if (options.any_device) console.note("using " + context.name() + " (" + context.description() + ")");
        context.set_checking(!options.no_check);
        try {
          return work(context);
        } catch (const DeviceError& error) {
          console.note(error.what());
          return Exit::failed;
        }
      },
      any);
}

/// Opens the chosen device, and gives `work(context, T{})` for the chosen precision T of a sparse command.
template <std::invocable<Cpu&, double> Work>
[[nodiscard]] Exit on_device(const Options& options, Console& console, Work work) {
  return with_context(options, console, [&](Backend auto& context) {
    return options.precision == "f32" ? work(context, float{}) : work(context, double{});
  });
}

/// The keys that say what ran, and where.
[[nodiscard]] Json setting(const Options& options, const Backend auto& context, std::string_view format) {
  return {{"matrix", options.matrix},
          {"device", context.name()},
          {"device_description", context.description()},
          {"precision", options.precision},
          {"format", format}};
}

template <Backend B, Real T>
[[nodiscard]] Json setting(const Options& options, const SparseOperator<B, T>& op) {
  return setting(options, op.context(), to_string(op.format()));
}

/// After a product, which compared `checksums` of them.
[[nodiscard]] Json dense_setting(const Options& options, const Backend auto& context, Size checksums) {
  Json keys = setting(options, context, "dense");
  keys.update({{"strict", options.gemm.strict}, {"checksums", checksums}});
  return keys;
}

/// The status of a whole from those of two of its parts.
[[nodiscard]] inline Status worse(Status a, Status b) {
  for (const Status status : {Status::failed, Status::unchecked, Status::corrected}) {
    if (a == status || b == status) return status;
  }
  return Status::clean;
}

/// Says so if some of the faults that were asked for changed nothing.
inline void note_missing_faults(const Options& options, Size fired, Console& console) {
  if (!options.inject || fired >= options.faults.count) return;
  console.note(std::to_string(fired) + " of " + std::to_string(options.faults.count) +
               " faults fired; the others changed no bit, or found no such site or step");
}

}  // namespace checkmat::cli
