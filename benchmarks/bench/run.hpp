// Runs the chosen rows and prints their results.
#pragma once

#include <string>
#include <vector>

#include "bench/suites.hpp"

namespace bench {

struct RunOptions {
  std::string device;
  std::vector<std::string> kernel_sets;
  double seconds_a_case = 1;
  bool json = false;
};

// False if a result was wrong or a row failed. The other rows run regardless.
bool run(const std::vector<Row>& rows, const RunOptions& options);

}  // namespace bench
