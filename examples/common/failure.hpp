// How a program ends on an error. Needs CL_HPP_ENABLE_EXCEPTIONS.
#pragma once

#include <clprim/clprim.hpp>
#include <iostream>
#include <new>

namespace example {

// Prints the error, and gives the status to exit with.
inline int report_failure(const char* program, const std::exception& error) {
  std::cerr << program << ": " << (dynamic_cast<const std::bad_alloc*>(&error) ? "out of host memory" : error.what());
  if (const auto* call = dynamic_cast<const cl::Error*>(&error)) std::cerr << " failed with status " << call->err();
  std::cerr << std::endl;
  return 1;
}

}  // namespace example
