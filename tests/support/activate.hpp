// The activations in float64.
#pragma once

#include <algorithm>
#include <cmath>

#include "clprim/matmul.hpp"

namespace test {

inline double activate(double x, clprim::Activation activation) {
  using clprim::Activation;
  switch (activation) {
    case Activation::relu:
      return std::max(x, 0.0);
    case Activation::gelu:
      return x / 2 * std::erfc(-x / std::sqrt(2.0));
    case Activation::gelu_tanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::acos(-1.0)) * (x + 0.044715 * x * x * x)));
    case Activation::silu:
      return x / (1 + std::exp(-x));
    case Activation::tanh:
      return std::tanh(x);
    default:
      return x;
  }
}

}  // namespace test
