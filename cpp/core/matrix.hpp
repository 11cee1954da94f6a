#pragma once

#include <cstddef>
#include <stdexcept>

namespace bird {

// A borrowed row-major matrix.
template <class T>
struct Matrix {
  T* data = nullptr;
  std::size_t n_rows = 0;
  std::size_t n_columns = 0;

  T* row(std::size_t i) const { return data + i * n_columns; }
  T& operator()(std::size_t i, std::size_t j) const { return data[i * n_columns + j]; }
};

using Rows = Matrix<const double>;

// Reaches Python as a ValueError.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace bird
