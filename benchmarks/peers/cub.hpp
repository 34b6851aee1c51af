// What the peers that call CUB share.
#pragma once

#include <cuda_runtime.h>
#include <cub/version.cuh>

#include <memory>
#include <stdexcept>

#include "peers/peer.hpp"

namespace bench::peer {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
std::shared_ptr<T> allocate(std::size_t count) {
  T* pointer = nullptr;
  check(cudaMalloc(&pointer, count * sizeof(T)));
  return {pointer, cudaFree};
}

// Given no storage, it says how much it needs.
using CubCall = std::function<cudaError_t(void* storage, std::size_t& bytes)>;

// An arm with its temporary storage allocated once. It still lacks `spoil` and `is_right`.
inline Arm cub_arm(const char* route, const CubCall& run, const char* name = "CUB") {
  std::size_t bytes = 0;
  check(run(nullptr, bytes));
  cudaDeviceProp device{};
  check(cudaGetDeviceProperties(&device, 0));
  const std::string version = std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION);
  Arm arm;
  arm.record.words = {{"arm", name}, {"device", device.name}, {"driver", "CUB " + version}, {"route", route}};
  arm.call = [run, bytes, storage = allocate<char>(bytes + 1)]() mutable { check(run(storage.get(), bytes)); };
  arm.finish = [] { check(cudaDeviceSynchronize()); };
  return arm;
}

}  // namespace bench::peer
