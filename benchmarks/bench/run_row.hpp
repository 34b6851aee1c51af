// Times one row: its cases, with every kernel set, beside their floors.
#pragma once

#include <vector>

#include "bench/device.hpp"
#include "bench/suites.hpp"
#include "harness/record.hpp"

namespace bench {

// A record for each arm; docs/benchmarks.md lists the fields. Throws TooLarge if the device cannot hold the row.
std::vector<Record> run_row(const Row& row, Device& device, std::vector<KernelSet>& kernel_sets, double seconds_a_case);

}  // namespace bench
