#pragma once

#include <memory>

#include <checkmat/backend/cpu.hpp>

#include "cholesky/engine.hpp"

namespace checkmat::detail {

[[nodiscard]] FrontPolicy front_policy(const Cpu& context);

/// The tree has been laid out by that policy, and outlives the engine.
template <Real T>
[[nodiscard]] std::unique_ptr<FrontEngine<T>> make_front_engine(const Cpu& context, const Tree& tree);

}  // namespace checkmat::detail
