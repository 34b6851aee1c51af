// The group-level scan, in a kernel of its own, at each group size that the device runs.
#include <algorithm>
#include <numeric>

#include "runtime/sources.hpp"
#include "support/support.hpp"

namespace {

// Two scans in a row, since the scratch must be free again after the first.
constexpr const char* kernel_source = R"(
#if WIDTH
__attribute__((intel_reqd_sub_group_size(WIDTH)))
#endif
KERNEL(GROUP) scan_twice(const global uint* values, global uint* sums) {
  local uint scratch[GROUP_SCRATCH];
  uint total;
  const uint before = group_exclusive_scan(values[local_index()], scratch, &total);
  sums[local_index()] = before;
  sums[GROUP + local_index()] = total + group_reduce(1, scratch);
#if WIDTH
  if (get_max_sub_group_size() != WIDTH) sums[local_index()] = 0;
#endif
})";

// `width` is that of the sub-groups, or 0 for the driver's choice.
void check_group(std::size_t group, std::size_t width) {
  INFO("group ", group, ", width ", width);
  const clprim::detail::DeviceFacts& facts = test::facts();
  const std::string options = "-w -DWIDTH=" + std::to_string(width) + " -DGROUP=" + std::to_string(group) +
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

  std::vector<cl_uint> expected(2 * group, std::accumulate(values.begin(), values.end(), static_cast<cl_uint>(group)));
  std::exclusive_scan(values.begin(), values.end(), expected.begin(), 0U);
  CHECK_SAME(output.read(), expected);
}

// The powers of two among the sub-group widths that a kernel may ask for.
std::vector<std::size_t> sub_group_widths() {
  constexpr cl_device_info sub_group_sizes_intel = 0x4108;
  std::vector<std::size_t> widths;
  if (test::device().getInfo<CL_DEVICE_EXTENSIONS>().find("cl_intel_required_subgroup_size") == std::string::npos)
    return {};
  test::device().getInfo(sub_group_sizes_intel, &widths);
  const auto unusual = [](std::size_t width) { return width > 128 || width != clprim::detail::floor_pow2(width); };
  widths.erase(std::remove_if(widths.begin(), widths.end(), unusual), widths.end());
  return widths;
}

}  // namespace

TEST_CASE("a group's scan and reduction match the host's") {
  if (test::family() == "cpu") return test::skip("the CPU shape has no work-groups");
  for (std::size_t group = 64; group <= test::facts().max_group_size; group *= 4) check_group(group, 0);
}

TEST_CASE("they do at every sub-group width") {
  if (test::family() == "cpu" || !test::facts().sub_groups || sub_group_widths().empty()) {
    return test::skip("these kernels have no sub-groups whose width can be chosen");
  }
  for (const std::size_t width : sub_group_widths()) check_group(test::facts().max_group_size, width);
}
