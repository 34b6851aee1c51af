// An OpenCL driver that runs nothing and stores nothing, so it can be any device and its buffers can have any size.
// It holds its caller to the specification, and aborts on a call that a real driver could refuse.
#pragma once

#include <set>
#include <string>
#include <utility>

#include "clprim/detail/operations.hpp"

namespace mock {

using std::size_t;

struct Device {
  std::string platform = "Mock", name = "GPU", extensions;
  cl_device_type type = CL_DEVICE_TYPE_GPU;
  cl_uint compute_units = 32, nvidia_sm = 0;
  size_t group_limit = 256, kernel_group_limit = 256;
  cl_ulong local_bytes = 32 << 10, buffer_bytes = cl_ulong{1} << 44;
  cl_ulong kernel_private_bytes = 0;
  size_t any_bytes = size_t{1} << 62;
  bool out_of_order = false;
  cl_bool little_endian = CL_TRUE;
  cl_uint subgroup_width = 0;      // For the queries of AMD, Intel and Khronos alike.
  cl_bool fast_dot = CL_TRUE;      // If it names the extension.
  std::string wrong_macro{};       // A proof that is built with this capability gives a wrong answer.
  bool wrong_proof_fails = false;  // Or it does not run at all.
  // Kernels that are built with this capability report more local memory than the device has, and their launches are
  // refused, except for this many at the start.
  std::string refused_macro{};
  size_t launches_before_refusal = 0;
};

Device nvidia(cl_uint sm);
Device amd(const std::string& architecture);    // Such as "gfx1100".
Device intel(const std::string& architecture);  // "dg2" or "bmg".
Device cpu();

// What the library has asked of a driver.
struct Tally {
  size_t commands = 0;
  size_t proofs = 0;                                     // These are no commands of the workspace's queue.
  std::set<std::pair<std::string, std::string>> builds;  // Sources and their options.
};

// A device, with a context and a queue. It must outlive what is made from it.
class Driver {
 public:
  explicit Driver(Device device);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  cl_command_queue queue() const { return queue_; }
  Tally& tally() const;

  clprim::detail::Buffer buffer(size_t bytes, cl_mem_flags flags = CL_MEM_READ_WRITE) const;
  static clprim::detail::Buffer sub_buffer(const clprim::detail::Buffer& root, size_t origin, size_t bytes);
  // A buffer of its own, of the device's `any_bytes`.
  clprim::View any(size_t offset = 0) const;
  clprim::detail::Event event(cl_int status) const;

 private:
  cl_command_queue queue_;
};

}  // namespace mock
