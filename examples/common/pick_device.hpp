// Chooses an OpenCL device for a program.
#pragma once

#include <clprim/clprim.hpp>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

// Such as "NVIDIA H100 (NVIDIA CUDA, driver 580.65)".
inline std::string describe(const cl::Device& device) {
  const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
  return device.getInfo<CL_DEVICE_NAME>() + " (" + platform.getInfo<CL_PLATFORM_NAME>() + ", driver " +
         device.getInfo<CL_DRIVER_VERSION>() + ")";
}

// Through the C API, where a machine with no platform or a platform with no device is not an exception.
inline std::vector<cl::Device> all_devices() {
  constexpr cl_uint most = 64;
  cl_platform_id platforms[most];
  cl_uint platform_count = 0;
  if (clGetPlatformIDs(most, platforms, &platform_count) != CL_SUCCESS) return {};
  std::vector<cl::Device> devices;
  for (cl_uint p = 0; p < std::min(platform_count, most); ++p) {
    cl_device_id ids[most];
    cl_uint count = 0;
    if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, most, ids, &count) != CL_SUCCESS) continue;
    for (cl_uint d = 0; d < std::min(count, most); ++d) devices.emplace_back(ids[d], true);
  }
  return devices;
}

// `wanted` is "gpu", "cpu", a number in the list of devices, or part of a device's description. If it is empty,
// CLPRIM_DEVICE says; if that is unset too, a GPU is preferred.
inline cl::Device pick_device(std::string wanted = {}) {
  const std::vector<cl::Device> devices = all_devices();
  if (devices.empty()) {
    throw std::runtime_error(
        "no OpenCL device was found. Install your GPU's OpenCL driver, or PoCL to run on the CPU "
        "(Debian and Ubuntu: apt install pocl-opencl-icd)");
  }
  const auto lower = [](std::string text) {
    for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return text;
  };
  const char* from_environment = std::getenv("CLPRIM_DEVICE");
  if (wanted.empty() && from_environment != nullptr) wanted = from_environment;
  const std::string key = wanted.empty() ? "gpu" : lower(wanted);
  const bool is_number = key.size() <= 2 && key.find_first_not_of("0123456789") == std::string::npos;

  std::string list;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const cl_device_type type = devices[i].getInfo<CL_DEVICE_TYPE>();
    const bool matches = key == "gpu"   ? (type & CL_DEVICE_TYPE_GPU) != 0
                         : key == "cpu" ? (type & CL_DEVICE_TYPE_CPU) != 0
                         : is_number    ? key == std::to_string(i)
                                        : lower(describe(devices[i])).find(key) != std::string::npos;
    if (matches) return devices[i];
    list += "\n  " + std::to_string(i) + ": " + describe(devices[i]);
  }
  if (wanted.empty()) return devices.front();
  throw std::runtime_error("no OpenCL device matches \"" + wanted + "\". The devices are:" + list);
}

}  // namespace example
