// Arms whose data starts and ends in host memory.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "bench/problem.hpp"
#include "harness/timing.hpp"

namespace bench {

// Overwrites a problem's outputs with bytes that no right result is made of.
void spoil_outputs(const Device& device, const Problem& problem);

// A copy of a problem's inputs on the host, and room for its outputs. It must outlive the arms that it makes.
class HostMemory {
 public:
  // Pinned memory is a mapped CL_MEM_ALLOC_HOST_PTR buffer.
  HostMemory(Device& device, Problem& problem, bool pinned);

  // Uploads the inputs, makes the call, and waits for the outputs.
  std::function<void()> round_trip(std::function<void()> call) const;
  // An arm that is checked by what it leaves in this memory.
  Arm checked_arm(std::function<void()> call) const;

  const HostPorts& ports() const { return ports_; }

 private:
  void* allocate(std::size_t bytes, bool pinned);
  void upload(const std::vector<Port>& to, const std::vector<void*>& from) const;
  void download(const std::vector<Port>& from, const std::vector<void*>& to) const;

  Device& device_;
  Problem& problem_;
  std::vector<std::shared_ptr<void>> blocks_;
  HostPorts ports_;
};

}  // namespace bench
