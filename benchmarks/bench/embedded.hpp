// Files that the build puts into the program.
#pragma once

namespace bench {

extern const char* const suites_text;   // suites.txt
extern const char* const kernels_text;  // All of bench/kernels, data.cl first.

}  // namespace bench
