#pragma once

// A picture as three square matrices, red, green and blue, in whole numbers from 0 to 255; and its factors.

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

// The last argument is the length of the string.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void dgesdd_(const char*, const int*, const int*, double*, const int*, double*, double*,
                        const int*, double*, const int*, double*, const int*, int*, int*, std::size_t);

/// Three column-major n × n matrices, one after the other.
struct Channels {
  explicit Channels(std::size_t side) : n{side}, elements(3 * n * n) {}

  [[nodiscard]] std::size_t index(std::size_t channel, std::size_t row, std::size_t col) const {
    return (channel * n + col) * n + row;
  }

  std::size_t n;
  std::vector<double> elements;
};

/// A Julia set, coloured by how soon each point escapes.
inline Channels draw(std::size_t n) {
  Channels picture{n};
  const auto coordinate = [n](std::size_t i) {
    return 3.2 * static_cast<double>(i) / static_cast<double>(n) - 1.6;
  };
  for (std::size_t col = 0; col < n; ++col) {
    for (std::size_t row = 0; row < n; ++row) {
      std::complex<double> z{coordinate(col), coordinate(row)};
      int steps = 0;
      for (; steps < 200 && std::norm(z) < 256; ++steps) z = z * z + std::complex{-0.8, 0.156};
      const double phase = std::sqrt(steps + 4 - std::log2(std::log2(std::max(std::norm(z), 2.0))));
      for (std::size_t channel = 0; channel < 3; ++channel) {
        picture.elements[picture.index(channel, row, col)] =
            std::round(127.5 + 127.5 * std::cos(phase + 2 + 0.7 * static_cast<double>(channel)));
      }
    }
  }
  return picture;
}

/// Each channel is U·Σ·Vᵀ.
struct Factors {
  Channels u;
  Channels sigma;
  Channels vt;
};

inline Factors decompose(Channels picture) {
  const std::size_t n = picture.n;
  Factors factors{Channels{n}, Channels{n}, Channels{n}};
  std::vector<double> values(n);
  std::vector<double> work(4 * n * n + 256 * n);
  std::vector<int> integer_work(8 * n);
  const auto side = static_cast<int>(n);
  const auto room = static_cast<int>(work.size());
  for (std::size_t channel = 0; channel < 3; ++channel) {
    const std::size_t first = picture.index(channel, 0, 0);
    int info = 0;
    dgesdd_("S", &side, &side, &picture.elements[first], &side, values.data(), &factors.u.elements[first],
            &side, &factors.vt.elements[first], &side, work.data(), &room, integer_work.data(), &info, 1);
    if (info != 0) throw std::runtime_error{"LAPACK's SVD failed with " + std::to_string(info)};
    for (std::size_t k = 0; k < n; ++k) factors.sigma.elements[picture.index(channel, k, k)] = values[k];
  }
  return factors;
}

/// Row by row, three bytes each.
inline std::string pixels_of(const Channels& picture) {
  std::string bytes;
  for (std::size_t pixel = 0; pixel < picture.n * picture.n; ++pixel) {
    for (std::size_t channel = 0; channel < 3; ++channel) {
      const double level = picture.elements[picture.index(channel, pixel / picture.n, pixel % picture.n)];
      bytes += static_cast<char>(std::clamp(std::lround(level), 0L, 255L));
    }
  }
  return bytes;
}

inline std::size_t wrong_pixels(const Channels& picture, const Channels& original) {
  const std::array bytes{pixels_of(picture), pixels_of(original)};
  std::size_t wrong = 0;
  for (std::size_t at = 0; at < bytes[0].size(); at += 3)
    wrong += bytes[0].compare(at, 3, bytes[1], at, 3) != 0 ? 1U : 0U;
  return wrong;
}

inline void write_ppm(const std::string& path, const Channels& picture) {
  std::ofstream file{path, std::ios::binary};
  file << "P6\n" << picture.n << ' ' << picture.n << "\n255\n" << pixels_of(picture);
  file.close();
  if (!file) throw std::runtime_error{path + ": cannot be written"};
}
