// What an operation cannot be much faster than, as kernels that are timed beside it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/device.hpp"

namespace bench {

struct Floor {
  std::string name;
  double amount = 0;  // Buffers, bytes moved, or operations. A row's cases share floors of one name and amount.
  std::function<void()> call;
};

// An empty kernel. Some drivers charge for each buffer that a launch is given.
Floor launch_floor(const Device& device, const std::vector<cl::Buffer>& buffers = {});
Floor copy_floor(const Device& device, const cl::Buffer& from, const cl::Buffer& to, std::size_t bytes);
// Each call reads the next of `copies` ranges of this length.
Floor read_floor(Device& device, const cl::Buffer& from, std::size_t bytes, std::size_t copies = 1);

// `type` is that of the factors. Kernels without tensor cores for it are held to f32 multiply-adds.
Floor arithmetic_floor(Device& device, const KernelSet& kernels, clprim::Type type, double multiply_adds);

}  // namespace bench
