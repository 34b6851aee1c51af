// An application outside the project. It is built with each setting of the C++ bindings, and in every one results and
// errors must arrive: clprim's as clprim::Error, and the bindings' own in the way that the application chose.
#include <clprim/clprim.hpp>

#include <iostream>

#include "pick_device.hpp"

namespace {

void require(bool condition, const std::string& claim) {
  if (!condition) throw std::logic_error("it is not true that " + claim);
}

// CL_SUCCESS if it throws no clprim::Error.
template <class Call>
cl_int status_thrown_by(Call call) {
  try {
    call();
  } catch (const clprim::Error& error) {
    std::cout << "As expected: " << error.what() << '\n';
    return error.status();
  }
  return CL_SUCCESS;
}

void check_own_error_handling(const cl::Context& context) {
  cl_int status = CL_SUCCESS;
#ifdef CL_HPP_ENABLE_EXCEPTIONS
  static_assert(APP_WANTS_EXCEPTIONS, "clprim must not turn the bindings' exceptions on");
  try {
    const cl::Buffer empty(context, CL_MEM_READ_WRITE, 0);
  } catch (const cl::Error& error) {
    status = error.err();
  }
#else
  const cl::Buffer empty(context, CL_MEM_READ_WRITE, 0, nullptr, &status);
#endif
  require(status == CL_INVALID_BUFFER_SIZE, "the bindings report an empty buffer");
}

}  // namespace

static_assert(CL_HPP_TARGET_OPENCL_VERSION == APP_WANTS_TARGET && CL_TARGET_OPENCL_VERSION == APP_WANTS_TARGET);

int main() try {
  const cl::Device device = example::pick_device();
  std::cout << "Device: " << example::describe(device) << '\n';
  const cl::Context context(device);
  const cl::CommandQueue queue(context, device);
  std::vector<cl_uint> values{3, 1, 4, 1, 5};
  const std::size_t count = values.size(), bytes = count * sizeof(cl_uint);
  const cl::Buffer input(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, values.data());
  const cl::Buffer output(context, CL_MEM_READ_WRITE, bytes);
  clprim::Workspace workspace(queue);

  check_own_error_handling(context);
  require(status_thrown_by([&] { workspace.inclusive_scan(input, output, count + 1); }) == CL_INVALID_VALUE,
          "a range past a buffer's end is refused");
  require(status_thrown_by([] { clprim::Workspace{cl::CommandQueue()}; }) == CL_INVALID_COMMAND_QUEUE,
          "a null queue is reported");
  cl::UserEvent failed(context);
  failed.setStatus(CL_OUT_OF_RESOURCES);
  require(status_thrown_by([&] { workspace.inclusive_scan(input, output, count, {failed}); }) != CL_SUCCESS,
          "a failure that only the driver knows of is reported");

  const clprim::Waits scanned{workspace.inclusive_scan(input, output, count)};
  queue.enqueueReadBuffer(output, CL_TRUE, 0, bytes, values.data(), &scanned);
  require(values == std::vector<cl_uint>{3, 4, 8, 9, 14}, "the sums are right");
} catch (const std::exception& error) {
  std::cerr << "FAILED: " << error.what() << '\n';
  return 1;
}
