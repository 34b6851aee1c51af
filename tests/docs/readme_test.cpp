// The README's example.
#include "support/support.hpp"

TEST_CASE("the README's example gives the sums that it says") {
  const cl::Context& context = test::context();
  const cl::CommandQueue& queue = test::queue();

  std::vector<cl_uint> values{3, 1, 4, 1, 5, 9, 2, 6};
  const cl::Buffer input(queue, values.begin(), values.end(), /*readOnly=*/true);
  const cl::Buffer sums(context, CL_MEM_READ_WRITE, values.size() * sizeof(cl_uint));

  clprim::Workspace workspace(queue);  // Caches programs, kernels and scratch.
  const clprim::Waits scanned{workspace.inclusive_scan(input, sums, values.size())};

  queue.enqueueReadBuffer(sums, CL_TRUE, 0, values.size() * sizeof(cl_uint), values.data(), &scanned);
  // values is now 3 4 8 9 14 23 25 31.

  CHECK_SAME(values, std::vector<cl_uint>{3, 4, 8, 9, 14, 23, 25, 31});
}
