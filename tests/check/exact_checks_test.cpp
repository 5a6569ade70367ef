// Digests, parity and the arithmetic identities, on their own.

#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include <checkmat/check/detail/identities.hpp>
#include <checkmat/check/detail/parity.hpp>

#include "backend/cpu_team.hpp"
#include "support/fixtures.hpp"

namespace checkmat::test {
namespace {

using detail::Key;

TEST_CASE("digest: the same bit flipped at a stride never cancels", "[check][property]") {
  Random random{1};
  Size cancelled = 0;
  for (int trial = 0; trial < 200000; ++trial) {
    const std::uint64_t bit = std::uint64_t{1} << (random() % 64);
    const auto stride = static_cast<Size>(1 + random() % 16);
    auto position = static_cast<Size>(random() % 100000000);
    detail::Digest change = 0;
    for (auto count = 2 + random() % 7; count > 0; --count, position += stride) {
      const std::uint64_t word = random();
      change += Key{position}.of(word ^ bit) - Key{position}.of(word);
    }
    cancelled += change == 0 ? 1 : 0;
  }
  CHECK(cancelled == 0);
}

TEST_CASE("checksum: no two neighbouring rows have weights that cancel", "[check]") {
  Size pairs = 0;
  for (Index row = 0; row < 2000000; ++row) {
    const double weight = std::abs(detail::row_weight(row, 1));
    for (Index distance = 1; distance <= 16; ++distance)
      pairs += weight == std::abs(detail::row_weight(row + distance, 1)) ? 1 : 0;
  }
  CHECK(pairs == 0);
}

TEST_CASE("parity: any run up to its width, of the data or of its records, is rebuilt", "[check][property]") {
  Random random{2};
  detail::CpuTeam team{0, 1, nullptr};
  for (int trial = 0; trial < 200; ++trial) {
    const auto count = static_cast<Size>(600 + random() % 20000);
    const Size width = detail::Parity::width_for(count, 16);
    std::vector<std::uint64_t> words(static_cast<std::size_t>(count + 2 * width));
    for (auto& word : words) word = random();
    const detail::Parity parity{words.data(), count, width};
    parity.seal(team);
    const auto sealed = words;

    const std::size_t length = 1 + random() % static_cast<std::size_t>(width);
    const auto data = static_cast<std::size_t>(count);
    const std::size_t first = trial % 4 == 0 ? data + random() % (words.size() - data - length + 1)
                                             : random() % (data - length + 1);
    for (std::size_t k = first; k < first + length; ++k) words[k] = random();
    const detail::Damage damage = parity.scrub(team);
    CAPTURE(count, first, length);
    REQUIRE(damage.repaired == static_cast<Size>(length));
    REQUIRE((words == sealed));
  }
}

TEST_CASE("parity: no burst hits a column twice", "[check]") {
  for (const Size count : {1000, 50000}) {
    const Size width = detail::Parity::width_for(count, 256);
    for (const Size per_word : {1, 2}) {
      for (Size distance = 1; distance < 32; ++distance) {
        for (Size stride = 1; stride <= 16; ++stride) {
          for (Size start = 0; start < per_word; ++start) {
            const Size words_apart = (start + distance * stride) / per_word;
            REQUIRE((words_apart == 0 || words_apart % width != 0));
          }
        }
      }
    }
  }
}

TEST_CASE("identities: right arithmetic always holds, and a small error does not", "[check][property]") {
  Random random{3};
  std::normal_distribution<double> normal;
  const auto wide = [&](double spread) { return normal(random) * std::exp2(spread * normal(random)); };
  Size false_alarms = 0;
  Size missed = 0;
  for (int trial = 0; trial < 200000; ++trial) {
    const double spread = trial % 2 == 0 ? 3 : 300;
    const double a = wide(spread);
    const double x = wide(spread);
    const double b = wide(spread);
    const double y = trial % 3 == 0 ? -a * x / b : wide(spread);
    for (const double result : {a * x + b * y, std::fma(a, x, b * y)}) {
      false_alarms += detail::combination_holds(result, a, x, b, y) ? 0 : 1;
    }
    false_alarms += detail::quotient_holds(a / b, a, b) ? 0 : 1;
    if (trial % 2 != 0) continue;
    const double size = std::abs(a * x) + std::abs(b * y);
    for (const double error : {1e-14 * size, std::numeric_limits<double>::infinity(), std::nan("")}) {
      missed += detail::combination_holds(a * x + b * y + error, a, x, b, y) ? 1 : 0;
    }
    missed += detail::quotient_holds(a / b * (1 + 1e-14), a, b) ? 1 : 0;
  }
  CHECK(false_alarms == 0);
  CHECK(missed == 0);
}

}  // namespace
}  // namespace checkmat::test
