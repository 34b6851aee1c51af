// What the launch planner's own-shape grids and 32-bit indices are worth, on a kernel that broadcasts in 3-D.
#include "bench/problem.hpp"
#include "runtime/launch_planner.hpp"

namespace bench {
namespace {

using clprim::detail::Extent;
using clprim::detail::Grid;

class Broadcast : public Problem {
 public:
  Broadcast(const Case& settings, Device& device)
      : device_(device),
        size_{settings.size("x"), settings.size("y"), settings.size("z")},
        linear_(settings.choice("grid", {"own", "linear"}) == 1) {
    if (size_.x > clprim::detail::index32_limit / size_.y / size_.z) settings.refuse("x * y * z is past 2^31");
    by_z_ = device.random_bytes(size_.z * size_.x, sizeof(cl_uint), 1);
    by_y_ = device.random_bytes(size_.y * size_.x, sizeof(cl_uint), 2);
    out_ = device.allocate(count(), sizeof(cl_uint));
    outputs = {{out_, 0, count() * sizeof(cl_uint)}};
  }

  std::function<void()> bind(KernelSet& kernels, Record& record) override {
    record.words["route"] = linear_ ? "linear grid, 64-bit division" : "own grid, 32-bit indices";
    const cl::Kernel kernel =
        linear_ ? kernel_with<cl_ulong>("broadcast_on_linear_grid") : kernel_with<cl_uint>("broadcast_on_own_grid");
    const std::size_t group_limit =
        kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_.queue().getInfo<CL_QUEUE_DEVICE>());
    const auto plan = plan_launches(Grid::items(linear_ ? Extent{count()} : size_), kernels.facts, group_limit);
    return [this, kernel, plan] {
      const auto range = [](const auto& sides) { return cl::NDRange(sides[0], sides[1], sides[2]); };
      for (const auto& launch : plan.launches) {
        device_.queue().enqueueNDRangeKernel(kernel, range(launch.first_group), range(launch.global),
                                             range(launch.local));
      }
    };
  }

  bool is_right() override {
    return device_.tally("tally_broadcast", count(), by_z_, by_y_, out_, cl_ulong{size_.x}, cl_ulong{size_.y}) ==
           count();
  }

  std::vector<Floor> floors(const KernelSet&) override { return {read_floor(device_, out_, outputs[0].bytes)}; }

  std::vector<cl::Buffer> resident_buffers() const override { return {by_z_, by_y_}; }

 private:
  std::size_t count() const { return size_.x * size_.y * size_.z; }

  template <class Index>
  cl::Kernel kernel_with(const char* name) const {
    return device_.kernel(name, by_z_, by_y_, out_, static_cast<Index>(size_.x), static_cast<Index>(size_.y),
                          static_cast<Index>(size_.z));
  }

  Device& device_;
  Extent size_;
  bool linear_;
  cl::Buffer by_z_, by_y_, out_;
};

}  // namespace

std::unique_ptr<Problem> make_planner(const Case& settings, Device& device) {
  settings.allow_only({"x", "y", "z", "grid"});
  return std::make_unique<Broadcast>(settings, device);
}

}  // namespace bench
