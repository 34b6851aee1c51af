// Programs and their kernels, built on first use.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "runtime/device_facts.hpp"
#include "runtime/driver.hpp"

namespace clprim::detail {

// A macro for the kernel source: an integer, bool or enum, or a word that outlives the call.
struct Define {
  template <class Number, class = std::enable_if_t<std::is_integral_v<Number> || std::is_enum_v<Number>>>
  Define(std::string_view macro, Number value) : name(macro), number(static_cast<long long>(value)) {}
  Define(std::string_view macro, std::string_view value) : name(macro), word(value) {}

  std::string_view name;
  long long number = 0;
  std::string_view word;
};
using Defines = std::vector<Define>;

enum class Target {
  standard,
  // NVIDIA's compiler targets sm_90, which lacks wgmma. Such instructions are written as PTX comments that start with
  // "//sm_90a "; the program's PTX is then retargeted, the marks are dropped, and it is built again.
  sm_90a,
};

// A program that the compiler refused, as opposed to a driver that ran out of something. The message has the log.
class BuildError : public Error {
 public:
  using Error::Error;
};

struct Kernel {
  Handle<cl_kernel, clRetainKernel, clReleaseKernel> handle;
  std::size_t group_limit = 0;
  std::size_t local_memory_bytes = 0;
};

using ProgramHandle = Handle<cl_program, clRetainProgram, clReleaseProgram>;

class Program {
 public:
  // Creates all the kernels, so that a warm call creates nothing.
  Program(ProgramHandle handle, cl_device_id device);
  const Kernel& kernel(std::string_view name) const;

 private:
  ProgramHandle handle_;
  std::map<std::string, Kernel, std::less<>> kernels_;
};

class ProgramCache {
 public:
  ProgramCache(cl_context context, cl_device_id device) : context_(context), device_(device) {}

  // Throws BuildError if the program does not build, and from then on without trying again.
  Program& get(std::string_view file, const Defines& defines, Target target, const DeviceFacts& facts, bool index64);
  void forget_failures() noexcept { failures_.clear(); }

 private:
  ProgramHandle build(std::string_view file, const std::string& options, Target target) const;

  cl_context context_;
  cl_device_id device_;
  std::unordered_map<std::string, Program> programs_;
  std::unordered_map<std::string, BuildError> failures_;
  std::string key_;  // Kept for its capacity.
};

}  // namespace clprim::detail
