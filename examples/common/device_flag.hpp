// The command line of a program whose only option is the device.
#pragma once

#include <iostream>

#include "common/pick_device.hpp"

namespace example {

// Takes `--device NAME` or `--device=NAME`, and prints the device that it chose.
inline cl::Device device_from_command_line(int argc, char** argv) {
  const std::string flag = "--device";
  const std::string first = argc > 1 ? argv[1] : "";
  std::string wanted;
  if (argc == 3 && first == flag) {
    wanted = argv[2];
  } else if (argc == 2 && first.rfind(flag + "=", 0) == 0) {
    wanted = first.substr(flag.size() + 1);
  } else if (argc > 1) {
    throw std::runtime_error("the only option is --device, with gpu, cpu, a device's number or part of its name");
  }
  cl::Device device = pick_device(wanted);
  std::cout << "Device: " << describe(device) << std::endl;
  return device;
}

}  // namespace example
