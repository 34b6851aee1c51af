#include "support/support.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "common/pick_device.hpp"
#include "runtime/access.hpp"
#include "runtime/runtime.hpp"
#include "tuning/tuning.hpp"

namespace test {
namespace {

constexpr std::size_t guard_bytes_after = 256;

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// PoCL gets a GPU's kernels only in tests, and each version needs help with them. See docs/devices.md.
void prepare_pocl(int version) {
  if (version >= 7) {
    setenv("POCL_PREGION_VALUE_REMAT", "0", 1);
  } else if (version >= 4) {
    setenv("POCL_WORK_GROUP_METHOD", "cbs", 1);
    setenv("CLPRIM_KERNELS", (environment("CLPRIM_KERNELS") + ",portable").c_str(), 1);
  } else if (environment("CLPRIM_TEST_QUICK_BUILDS") == "1") {
    // Its optimiser takes twelve times as long as the rest of a build. Later versions crash without theirs.
    setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable", 1);
  }
}

cl::Device set_up(const cl::Device& chosen) {
  std::cout << "Device: " << example::describe(chosen) << std::endl;
  const cl::Platform platform(chosen.getInfo<CL_DEVICE_PLATFORM>());
  if (platform.getInfo<CL_PLATFORM_NAME>() == "Portable Computing Language" &&
      environment("CLPRIM_KERNELS").find("gpu") != std::string::npos) {
    prepare_pocl(std::stoi(chosen.getInfo<CL_DRIVER_VERSION>()));
  }
  return chosen;
}

clprim::detail::Runtime& runtime() {
  using clprim::detail::Access;
  return *Access::runtime(Access::engine(workspace()));
}

}  // namespace

// These are never destroyed, since some drivers have shut down by the time statics are.
const cl::Device& device() {
  static const auto* const chosen = new cl::Device(set_up(example::pick_device()));
  return *chosen;
}

const cl::Context& context() {
  static const auto* const shared = new cl::Context(device());
  return *shared;
}

cl::CommandQueue& queue() {
  static auto* const shared = new cl::CommandQueue(context(), device());
  return *shared;
}

clprim::Workspace& workspace() {
  static auto* const shared = new clprim::Workspace(queue());
  return *shared;
}

const clprim::detail::DeviceFacts& facts() {
  const cl::Device& chosen = device();  // First, since it may add to the variable.
  static const auto read = clprim::detail::read_device_facts(chosen(), environment("CLPRIM_KERNELS"));
  return read;
}

const clprim::detail::Tuning& tuning() { return *runtime().tuning; }

Tuned::Tuned(const std::vector<std::pair<const char*, std::size_t>>& values) {
  auto changed = std::make_unique<clprim::detail::Tuning>(tuning());
  for (const auto& [name, value] : values) clprim::detail::set_tunable(*changed, name, value);
  before_ = std::exchange(runtime().tuning, std::move(changed));
}

Tuned::~Tuned() { runtime().tuning = std::move(before_); }

bool on_oclgrind() { return device().getInfo<CL_DEVICE_NAME>().find("Oclgrind") != std::string::npos; }

bool small() { return environment("CLPRIM_TEST_SMALL") == "1"; }

std::string data_file(const std::string& name) {
  const std::string folder = environment("CLPRIM_TEST_DATA");
  if (!folder.empty() && std::ifstream(folder + "/" + name)) return folder + "/" + name;
  skip("CLPRIM_TEST_DATA does not name a folder with " + name);
  return "";
}

void skip(const std::string& reason) {
  MESSAGE("SKIPPED: ", reason);
  const std::string list = environment("CLPRIM_TEST_SKIPS");
  if (list.empty()) return;
  const auto& running = *doctest::getContextOptions()->currentTest;
  std::ofstream(list, std::ios::app) << "Skipped: " << running.m_name << ": " << reason << '\n';
}

std::string route(const clprim::Workspace& of) {
  const std::string suffix = "+index64";
  std::string name = of.last_route();
  const std::size_t found = name.find(suffix);
  if (facts().force_index64 && name != "empty") CHECK(found != std::string::npos);
  return found == std::string::npos ? name : name.erase(found, suffix.size());
}

std::string family() {
  return facts().shape == clprim::detail::Shape::cpu    ? "cpu"
         : facts().has(clprim::detail::Capability::ptx) ? "nvidia"
                                                        : "gpu";
}

void check_refused(const std::function<void()>& call, std::initializer_list<const char*> parts) {
  std::string message = "(nothing was thrown)";
  try {
    call();
  } catch (const clprim::Error& error) {
    message = error.what();
    CHECK(error.status() < 0);
  }
  for (const std::string part : parts) {
    CHECK_MESSAGE(message.find(part) != std::string::npos, "no \"", part, "\" in: ", message);
  }
}

Guarded::Guarded(const void* contents, std::size_t bytes, std::size_t bytes_before, cl_mem_flags flags)
    : bytes_(bytes), bytes_before_(bytes_before) {
  std::vector<unsigned char> whole(bytes_before + bytes + guard_bytes_after, guard);
  if (contents != nullptr) std::memcpy(whole.data() + bytes_before, contents, bytes);
  buffer_ = cl::Buffer(context(), flags | CL_MEM_COPY_HOST_PTR, whole.size(), whole.data());
}

void Guarded::read(void* contents) const {
  std::vector<unsigned char> whole(bytes_before_ + bytes_ + guard_bytes_after);
  queue().enqueueReadBuffer(buffer_, CL_TRUE, 0, whole.size(), whole.data());
  const auto intact = [](const unsigned char* first, std::size_t count) {
    return std::all_of(first, first + count, [](unsigned char byte) { return byte == guard; });
  };
  CHECK_MESSAGE(intact(whole.data(), bytes_before_), "bytes before the range were written");
  CHECK_MESSAGE(intact(whole.data() + bytes_before_ + bytes_, guard_bytes_after), "bytes after the range were written");
  if (bytes_ != 0) std::memcpy(contents, whole.data() + bytes_before_, bytes_);
}

}  // namespace test
