// IEEE binary16 on the host.
#pragma once

#include <cstdint>
#include <cstring>

namespace clprim::detail {

inline constexpr float half_max = 65504.0F;
inline constexpr float half_min_normal = 0x1p-14F;

inline float half_to_float(std::uint16_t half) {
  const std::uint32_t magnitude = half & 0x7FFFU;
  float value = static_cast<float>(magnitude) * 0x1p-24F;  // Right for subnormals.
  if (magnitude >= 0x0400U) {
    const std::uint32_t bits = (magnitude << 13) + (magnitude >= 0x7C00U ? 0x70000000U : 0x38000000U);
    std::memcpy(&value, &bits, sizeof value);
  }
  return (half & 0x8000U) != 0 ? -value : value;
}

// Rounds to nearest, ties to even.
inline std::uint16_t float_to_half(float value) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  const std::uint32_t magnitude = bits & 0x7FFFFFFFU;
  const auto signed_half = [&](std::uint32_t rest) {
    return static_cast<std::uint16_t>((bits >> 16 & 0x8000U) | rest);
  };
  const auto shift_rounded = [](std::uint32_t number, std::uint32_t places) {
    return (number + (1U << (places - 1)) - 1 + (number >> places & 1)) >> places;
  };
  if (magnitude > 0x7F800000U) return signed_half(0x7E00U);
  if (magnitude >= 0x47800000U) return signed_half(0x7C00U);
  if (magnitude >= 0x38800000U) return signed_half(shift_rounded(magnitude - 0x38000000U, 13));
  if (magnitude < 0x33000000U) return signed_half(0);
  return signed_half(shift_rounded((magnitude & 0x7FFFFFU) | 0x800000U, 126 - (magnitude >> 23)));
}

}  // namespace clprim::detail
