#include "bench/round_trip.hpp"

#include <cstring>
#include <utility>

namespace bench {
namespace {

constexpr cl_uchar spoiled = 0xFF;  // NaN, and the largest index.

}  // namespace

void spoil_outputs(const Device& device, const Problem& problem) {
  for (const Port& port : problem.outputs) {
    const std::size_t words = port.buffer.getInfo<CL_MEM_SIZE>() / sizeof(cl_uint);
    device.fill("fill_with", words, port.buffer, cl_uint{spoiled * 0x01010101U});
  }
}

HostMemory::HostMemory(Device& device, Problem& problem, bool pinned) : device_(device), problem_(problem) {
  for (const Port& port : problem.inputs) ports_.inputs.push_back(allocate(port.bytes, pinned));
  for (const Port& port : problem.outputs) ports_.outputs.push_back(allocate(port.bytes, pinned));
  download(problem.inputs, ports_.inputs);
}

void* HostMemory::allocate(std::size_t bytes, bool pinned) {
  if (!pinned) {
    const auto block = std::make_shared<std::vector<char>>(bytes);
    return blocks_.emplace_back(block, block->data()).get();
  }
  const cl::Buffer buffer = device_.allocate(1, bytes, CL_MEM_ALLOC_HOST_PTR);
  const cl::CommandQueue& queue = device_.queue();
  const auto unmap = [queue, buffer](void* mapped) {
    clEnqueueUnmapMemObject(queue(), buffer(), mapped, 0, nullptr, nullptr);
  };
  return blocks_.emplace_back(queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes), unmap)
      .get();
}

void HostMemory::upload(const std::vector<Port>& to, const std::vector<void*>& from) const {
  for (std::size_t i = 0; i < to.size(); ++i) {
    device_.queue().enqueueWriteBuffer(to[i].buffer, CL_FALSE, to[i].offset, to[i].bytes, from[i]);
  }
}

void HostMemory::download(const std::vector<Port>& from, const std::vector<void*>& to) const {
  for (std::size_t i = 0; i < from.size(); ++i) {
    const cl_bool wait = i + 1 == from.size() ? CL_TRUE : CL_FALSE;
    device_.queue().enqueueReadBuffer(from[i].buffer, wait, from[i].offset, from[i].bytes, to[i]);
  }
}

std::function<void()> HostMemory::round_trip(std::function<void()> call) const {
  return [this, call = std::move(call)] {
    upload(problem_.inputs, ports_.inputs);
    call();
    download(problem_.outputs, ports_.outputs);
  };
}

Arm HostMemory::checked_arm(std::function<void()> call) const {
  Arm arm{{}, std::move(call)};
  arm.spoil = [this] {
    spoil_outputs(device_, problem_);
    device_.queue().finish();
    for (std::size_t i = 0; i < ports_.outputs.size(); ++i) {
      std::memset(ports_.outputs[i], spoiled, problem_.outputs[i].bytes);
    }
  };
  arm.is_right = [this] {
    upload(problem_.outputs, ports_.outputs);
    return problem_.is_right();
  };
  return arm;
}

}  // namespace bench
