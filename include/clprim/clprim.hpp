// clprim: scan, compaction, top-k, exact int8 nearest neighbours and quantized matmul for OpenCL programs.
#pragma once

#include "clprim/workspace.hpp"
