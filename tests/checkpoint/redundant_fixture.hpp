#pragma once

// Callables for Redundant that need no kernel, so that one test serves both back ends.

#include <cstdint>
#include <cstring>
#include <memory>
#include <random>
#include <vector>

#include <checkmat/backend/cpu.hpp>
#include <checkmat/backend/cuda.hpp>
#include <checkmat/checkpoint/redundant.hpp>

#include "support/test.hpp"

namespace checkmat::test::tmr {

using Catch::Matchers::ContainsSubstring;

template <Plain T>
bool same_bytes(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0);
}

template <Backend B>
std::shared_ptr<std::vector<Event>> listen(B& context) {
  auto events = std::make_shared<std::vector<Event>>();
  context.on_event([events](const Event& event) { events->push_back(event); });
  return events;
}

template <Backend B>
std::shared_ptr<Injector> attach(B& context, const FaultOptions& plan) {
  auto injector = std::make_shared<Injector>(plan);
  context.set_injector(injector);
  return injector;
}

/// squares = x², and counts += x.
template <Backend B>
void square_and_count(const B& on, VectorView<const std::int32_t, typename B::Space> x,
                      VectorView<double, typename B::Space> squares,
                      VectorView<std::int16_t, typename B::Space> counts) {
  const auto values = download(on, x);
  auto sums = download(on, counts);
  std::vector<double> products(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    products[i] = static_cast<double>(values[i]) * values[i];
    sums[i] = static_cast<std::int16_t>(Size{sums[i]} + values[i]);
  }
  checkmat::copy(on, products, squares);
  checkmat::copy(on, sums, counts);
}

/// The arguments of square_and_count, with the answer in closed form: x is 1, 2, 3, …
template <Backend B>
struct Squares {
  Squares(const B& on, std::size_t n) : context{on}, old_squares(n, -1), old_counts(n, 7) {
    std::vector<std::int32_t> values;
    double square = 0;
    for (int k = 1; k <= static_cast<int>(n); ++k) {
      values.push_back(k);
      new_squares.push_back(square += 2 * k - 1);
      new_counts.push_back(static_cast<std::int16_t>(7 + k));
    }
    x = upload(on, values);
    squares = upload(on, old_squares);
    counts = upload(on, old_counts);
  }

  void reset() {
    checkmat::copy(context, old_squares, squares);
    checkmat::copy(context, old_counts, counts);
  }

  RedundantReport run(Redundant<B>& tmr) {
    return tmr.run(square_and_count<B>, in(x), out(squares), inout(counts));
  }

  /// After the honest work, `meddle(call, on, squares)` has its way. Calls are counted from 0.
  RedundantReport run(Redundant<B>& tmr, auto&& meddle) {
    int calls = 0;
    const auto callable = [&](const B& on, auto values, auto products, auto sums) {
      square_and_count(on, values, products, sums);
      meddle(calls++, on, products);
    };
    return tmr.run(callable, in(x), out(squares), inout(counts));
  }

  [[nodiscard]] bool right() const {
    return same_bytes(download(context, squares), new_squares) && download(context, counts) == new_counts;
  }

  [[nodiscard]] bool untouched() const {
    return same_bytes(download(context, squares), old_squares) && download(context, counts) == old_counts;
  }

  B context;
  std::vector<double> old_squares;
  std::vector<std::int16_t> old_counts;
  std::vector<double> new_squares;
  std::vector<std::int16_t> new_counts;
  Buffer<std::int32_t, typename B::Space> x;
  Buffer<double, typename B::Space> squares;
  Buffer<std::int16_t, typename B::Space> counts;
};

template <Backend B, Plain T>
void poke(const B& on, VectorView<T, typename B::Space> view, Size element, std::type_identity_t<T> value) {
  checkmat::copy(on, HostView<const T>{&value, 1},
                 VectorView<T, typename B::Space>{view.data() + element, 1});
}

}  // namespace checkmat::test::tmr
