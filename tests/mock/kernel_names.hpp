#pragma once

#include <string>
#include <vector>

namespace mock {

// The kernels of an OpenCL C program, as the host's preprocessor finds them. Aborts if that meets an error.
const std::vector<std::string>& kernel_names(const std::string& source, const std::string& options);

}  // namespace mock
