#pragma once

#include <memory>
#include <optional>
#include <string>

#include <checkmat/backend/cuda.hpp>

#include "cholesky/analysis/layout.hpp"

namespace checkmat::detail {

template <Real T>
class FrontEngine;

[[nodiscard]] FrontPolicy front_policy(const Cuda& context);

/// The tree has been laid out by that policy, and outlives the engine.
template <Real T>
[[nodiscard]] std::unique_ptr<FrontEngine<T>> make_front_engine(const Cuda& context, const Tree& tree);

/// As memory_shortfall(), for the GPU's memory.
[[nodiscard]] std::optional<std::string> device_shortfall(const Cuda& context, double bytes);

}  // namespace checkmat::detail
