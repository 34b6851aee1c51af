// Kernel arguments, field for field as in cl/matmul/job.clh and cl/matmul/nvidia_few_rows.cl, which explain them.
#pragma once

#include <cstddef>

#include "clprim/detail/opencl_c.h"

namespace clprim::detail {

struct MatmulJob {
  cl_ulong slots;
  cl_ulong activations_stride, output_stride;
  cl_uint n, k;
  cl_uint experts, experts_per_row;
  cl_uint activation;
  cl_uint batch_rows;
  cl_uint band;
  cl_uint code_mask;
  cl_float gain, loss;
};

// Words of a batch's entry before its slots.
inline constexpr std::size_t entry_header_words = 2;

struct MatmulSplit {
  cl_uint teams, members;
  cl_uint depth;
  cl_uint stages;
  cl_uint row_bits;
  cl_uint skewed;
};

}  // namespace clprim::detail
