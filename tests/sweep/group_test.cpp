// The group-level scan, in a kernel of its own, at each group size that the device runs.
#include <numeric>

#include "runtime/sources.hpp"
#include "support/support.hpp"

namespace {

// Two scans in a row, since the scratch must be free again after the first.
constexpr const char* kernel_source = R"(
KERNEL(GROUP) scan_twice(const global uint* values, global uint* sums) {
  local uint scratch[GROUP_SCRATCH];
  uint total;
  const uint before = group_exclusive_scan(values[local_index()], scratch, &total);
  sums[local_index()] = before;
  sums[GROUP + local_index()] = total + group_reduce(1, scratch);
})";

}  // namespace

TEST_CASE("a group's scan and reduction match the host's") {
  const clprim::detail::DeviceFacts& facts = test::facts();
  if (test::family() == "cpu") return test::skip("the CPU shape has no work-groups");
  for (std::size_t group = 64; group <= facts.max_group_size; group *= 4) {
    CAPTURE(group);
    const std::string options = "-w -DGROUP=" + std::to_string(group) +
                                " -DNVIDIA_SM=" + std::to_string(facts.nvidia_sm) +
                                " -DSUB_GROUPS=" + std::to_string(facts.sub_groups) + " -cl-std=CL" +
                                std::to_string(facts.language / 100) + "." + std::to_string(facts.language / 10 % 10);
    cl::Program program(test::context(), clprim::detail::expand_source("common/group.clh") + kernel_source);
    program.build(options.c_str());
    const auto values = test::random_bits<cl_uint>(group, 5);
    const test::Array<cl_uint> input(values), output(2 * group);
    cl::Kernel kernel(program, "scan_twice");
    kernel.setArg(0, input.buffer());
    kernel.setArg(1, output.buffer());
    test::queue().enqueueNDRangeKernel(kernel, cl::NullRange, group, group);

    std::vector<cl_uint> expected(2 * group,
                                  std::accumulate(values.begin(), values.end(), static_cast<cl_uint>(group)));
    std::exclusive_scan(values.begin(), values.end(), expected.begin(), 0U);
    CHECK_SAME(output.read(), expected);
  }
}
