#include "runtime/program_cache.hpp"

#include <algorithm>
#include <vector>

#include "runtime/proofs.hpp"
#include "runtime/sources.hpp"

namespace clprim::detail {
namespace {

// A driver that gave up before it compiled has no log, and the query's failure must not hide the build's.
std::string build_log(const ProgramHandle& program, cl_device_id device) {
  try {
    return text_info(clGetProgramBuildInfo, program.get(), device, cl_program_build_info{CL_PROGRAM_BUILD_LOG});
  } catch (const Error&) {
    return "(the driver gave no log)";
  }
}

void compile(const ProgramHandle& program, cl_device_id device, std::string_view file, const std::string& options) {
  const cl_int status = clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) return;
  const std::string message = "building " + std::string(file) + " with" + options + " failed with " +
                              status_name(status) + ":\n" + build_log(program, device);
  if (status == CL_OUT_OF_HOST_MEMORY) throw Error(status, message);
  throw BuildError(status, message);
}

// A program has a binary for each device of its context; only ours was built.
std::string binary_of(const ProgramHandle& program, cl_device_id device) {
  const auto count = info<cl_uint>(clGetProgramInfo, program.get(), cl_program_info{CL_PROGRAM_NUM_DEVICES});
  const auto query = [&](cl_program_info name, auto& list) {
    check(clGetProgramInfo(program.get(), name, list.size() * sizeof list[0], list.data(), nullptr), "an OpenCL query");
  };
  std::vector<cl_device_id> devices(count);
  std::vector<std::size_t> sizes(count);
  query(CL_PROGRAM_DEVICES, devices);
  query(CL_PROGRAM_BINARY_SIZES, sizes);

  std::string binary;
  std::vector<char*> destinations(count, nullptr);
  for (std::size_t i = 0; i < count; ++i) {
    if (devices[i] != device) continue;
    binary.resize(sizes[i]);
    destinations[i] = binary.data();
  }
  query(CL_PROGRAM_BINARIES, destinations);
  return binary;
}

std::string retarget_to_sm_90a(std::string ptx) {
  constexpr std::string_view target = ".target sm_90";
  constexpr std::string_view mark = "//sm_90a ";
  const std::size_t found = ptx.find(target);
  if (found == std::string::npos) throw BuildError(CL_INVALID_BINARY, "the program's binary is not PTX for sm_90");
  if (ptx[found + target.size()] != 'a') ptx.insert(found + target.size(), 1, 'a');
  for (std::size_t at = ptx.find(mark); at != std::string::npos; at = ptx.find(mark, at)) {
    ptx.replace(at, mark.size(), mark.size(), ' ');
  }
  return ptx;
}

}  // namespace

Program::Program(ProgramHandle handle, cl_device_id device) : handle_(std::move(handle)) {
  cl_uint count = 0;
  check(clCreateKernelsInProgram(handle_.get(), 0, nullptr, &count), "counting a program's kernels");
  std::vector<cl_kernel> raw(count);
  std::vector<Kernel> created(count);
  check(clCreateKernelsInProgram(handle_.get(), count, raw.data(), nullptr), "creating kernels");
  for (std::size_t i = 0; i < count; ++i) created[i].handle = decltype(Kernel::handle)::adopt(raw[i]);

  for (Kernel& kernel : created) {
    cl_kernel object = kernel.handle.get();
    if (object == nullptr)
      throw BuildError(CL_INVALID_KERNEL, "the driver built a program but could not load a kernel");
    kernel.group_limit = info<std::size_t>(clGetKernelWorkGroupInfo, object, device,
                                           cl_kernel_work_group_info{CL_KERNEL_WORK_GROUP_SIZE});
    kernel.preferred_multiple =
        info<std::size_t>(clGetKernelWorkGroupInfo, object, device,
                          cl_kernel_work_group_info{CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE});
    const auto bytes = [&](cl_kernel_work_group_info name) {
      return static_cast<std::size_t>(info<cl_ulong>(clGetKernelWorkGroupInfo, object, device, name));
    };
    kernel.local_memory_bytes = bytes(CL_KERNEL_LOCAL_MEM_SIZE);
    kernel.private_memory_bytes = bytes(CL_KERNEL_PRIVATE_MEM_SIZE);
    kernels_.emplace(text_info(clGetKernelInfo, object, cl_kernel_info{CL_KERNEL_FUNCTION_NAME}), std::move(kernel));
  }
}

const Kernel& Program::kernel(std::string_view name) const {
  const auto found = kernels_.find(name);
  if (found == kernels_.end()) throw Error(CL_INVALID_KERNEL_NAME, "no kernel is named " + std::string(name));
  return found->second;
}

Program& ProgramCache::get(const ProgramRequest& request) {
  const std::size_t hash = request.hash();
  const auto [first, last] = entries_.equal_range(hash);
  auto found = std::find_if(first, last, [&](const auto& entry) { return request.matches(entry.second.key); });
  if (found == last) {
    Entry entry{request.key(), {}, {}};
    try {
      entry.program.emplace(build(request), device_);
    } catch (const BuildError& error) {
      entry.failure = error;
    }
    found = entries_.emplace(hash, std::move(entry));
  }
  if (found->second.failure) throw BuildError(*found->second.failure);
  return *found->second.program;
}

void ProgramCache::reject(cl_kernel kernel, const Error& reason) {
  for (auto& [hash, entry] : entries_) {
    if (!entry.program) continue;
    for (const auto& [name, each] : entry.program->kernels()) {
      if (each.handle.get() == kernel) entry.failure.emplace(reason.status(), reason.what());
    }
  }
}

void ProgramCache::forget_failures() noexcept {
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    entry = entry->second.failure ? entries_.erase(entry) : std::next(entry);
  }
  verdicts_.clear();
}

void ProgramCache::require_proofs(const ProgramRequest& request, const std::string& source) {
  if (facts_.identity.vendor() == "cpu") return;  // The tests run these drivers.
  for (const Proof& proof : proofs()) {
    if (proof.file == request.file()) return;
    if (!request.features().capabilities[static_cast<std::size_t>(proof.capability)]) continue;
    if (!includes(source, proof.header)) continue;
    const Features features = features_to_prove(proof, request.features());
    const std::pair key(&proof, features.capabilities.to_ullong());
    if (verdicts_.count(key) == 0) verdicts_.emplace(key, run_proof(proof, features, *this));
    if (verdicts_[key]) continue;
    BuildError error(CL_BUILD_PROGRAM_FAILURE, "the device failed " + std::string(proof.file));
    error.disproved = proof.capability;
    throw BuildError(error);
  }
}

ProgramHandle ProgramCache::build(const ProgramRequest& request) {
  const std::string_view file = request.file();
  const std::string source = request.preamble() + source_for(facts_, expand_source(file));
  require_proofs(request, source);
  const char* text = source.c_str();
  cl_int status = CL_SUCCESS;
  ProgramHandle program = ProgramHandle::adopt(clCreateProgramWithSource(context_, 1, &text, nullptr, &status));
  check(status, "creating a program");
  compile(program, device_, file, request.build_options());
  if (request.target() == Target::standard) return program;

  const std::string ptx = retarget_to_sm_90a(binary_of(program, device_));
  const auto* bytes = reinterpret_cast<const unsigned char*>(ptx.data());
  const std::size_t size = ptx.size();
  program = ProgramHandle::adopt(clCreateProgramWithBinary(context_, 1, &device_, &size, &bytes, nullptr, &status));
  if (status == CL_INVALID_BINARY) throw BuildError(status, "the driver refused PTX for sm_90a");
  check(status, "creating a program from PTX");
  compile(program, device_, file, "");
  return program;
}

}  // namespace clprim::detail
