// Programs and their kernels, built on first use.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "runtime/device_facts.hpp"
#include "runtime/driver.hpp"
#include "runtime/program_request.hpp"

namespace clprim::detail {

struct Proof;

// A program that the compiler refused, as opposed to a driver that ran out of something. The message has the log.
class BuildError : public Error {
 public:
  using Error::Error;

  std::optional<Capability> disproved;  // It was not built, because this capability failed its proof.
};

struct Kernel {
  Handle<cl_kernel, clRetainKernel, clReleaseKernel> handle;
  std::size_t group_limit = 0;
  std::size_t local_memory_bytes = 0, private_memory_bytes = 0;
  std::size_t preferred_multiple = 0;
};

using ProgramHandle = Handle<cl_program, clRetainProgram, clReleaseProgram>;

class Program {
 public:
  // Creates all the kernels, so that a warm call creates nothing.
  Program(ProgramHandle handle, cl_device_id device);
  const Kernel& kernel(std::string_view name) const;
  const auto& kernels() const { return kernels_; }

 private:
  ProgramHandle handle_;
  std::map<std::string, Kernel, std::less<>> kernels_;
};

class ProgramCache {
 public:
  ProgramCache(cl_context context, cl_device_id device, const DeviceFacts& facts)
      : context_(context), device_(device), facts_(facts) {}

  // Throws BuildError if the program does not build, and from then on without trying again.
  Program& get(const ProgramRequest& request);
  // From now on, the program of this kernel counts as one that did not build.
  void reject(cl_kernel kernel, const Error& reason);
  void forget_failures() noexcept;

  cl_context context() const { return context_; }
  cl_device_id device() const { return device_; }

 private:
  // A program, or the reason why it did not build.
  struct Entry {
    ProgramKey key;
    std::optional<Program> program;
    std::optional<BuildError> failure;
  };

  void require_proofs(const ProgramRequest& request, const std::string& source);
  ProgramHandle build(const ProgramRequest& request);

  cl_context context_;
  cl_device_id device_;
  const DeviceFacts& facts_;
  std::unordered_multimap<std::size_t, Entry> entries_;                   // By ProgramRequest::hash.
  std::map<std::pair<const Proof*, unsigned long long>, bool> verdicts_;  // By proof and capabilities.
};

}  // namespace clprim::detail
