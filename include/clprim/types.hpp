// What all operations share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "clprim/detail/handle.hpp"

namespace clprim {

/// The type of an array's elements. An operation refuses the types that it lacks.
enum class Type {
  f32,   ///< `float`.
  f16,   ///< IEEE half precision. It needs no `cl_khr_fp16`.
  i8,    ///< `int8_t`.
  u8,    ///< `uint8_t`.
  i32,   ///< `int32_t`.
  u32,   ///< `uint32_t`.
  i64,   ///< `int64_t`.
  u64,   ///< `uint64_t`.
  f64,   ///< `double`.
  bf16,  ///< bfloat16: the upper half of a float.
  i16,   ///< `int16_t`.
  u16,   ///< `uint16_t`.
};

/// A required field left at this is an error.
inline constexpr std::size_t unset = SIZE_MAX;

/// The index in a result slot that has no row or column to name.
inline constexpr cl_uint no_row = 0xFFFFFFFF;

/// A buffer and where the data starts in it, in elements of that argument's type. Retains the buffer.
struct View {
  /// An optional argument left out.
  View() = default;
  /// The data starts `offset` elements into the buffer.
  inline View(const cl::Buffer& buffer, std::size_t offset = 0);
  /// For the language bindings, which have no cl::Buffer.
  View(detail::Buffer buffer, std::size_t offset) : buffer_(std::move(buffer)), offset_(offset), given_(true) {}

  /// The raw handle, which is not retained again.
  cl_mem buffer() const noexcept { return buffer_.get(); }
  /// In elements.
  std::size_t offset() const noexcept { return offset_; }
  /// False for an argument that was left out.
  bool given() const noexcept { return given_; }

 private:
  detail::Buffer buffer_;
  std::size_t offset_ = 0;
  bool given_ = false;
};

/// The operations whose kernels Workspace::prepare builds from a type alone.
enum class Operation {
  scan,             ///< Inclusive and exclusive sums. u32 by default.
  reduce,           ///< Sums, minima and maxima. u32 by default.
  compact_indices,  ///< The type is that of the flags: u32 by default.
  gather,           ///< It serves scatter too. The type is ignored.
  top_k,            ///< f32 by default.
  merge_knn,        ///< The type is ignored.
  sort,             ///< The type is that of the keys: u32 by default.
  sort_pairs,       ///< With values of 4 bytes. It serves sort_indices too.
};

}  // namespace clprim
