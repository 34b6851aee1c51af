// A real failure: a wait that is set to an error after the operation behind it was enqueued.
#include "support/support.hpp"

TEST_CASE("a wait that fails later stops the whole operation, and the workspace says so rather than hanging") {
  // A driver may give up the whole context, so this has its own.
  const cl::Context context(test::device());
  const cl::CommandQueue queue(context, test::device());
  const clprim::Elements elements{270000, clprim::Type::f32};  // Two launches on every device.
  std::vector<float> ones(elements.count, 1), after(elements.count);
  const cl::Buffer data(context, CL_MEM_COPY_HOST_PTR, ones.size() * sizeof(float), ones.data());
  clprim::Workspace workspace(queue);

  cl::UserEvent gate(context);
  workspace.inclusive_scan_in_place(data, elements, {gate});
  const cl::Event behind = workspace.reduce(data, cl::Buffer(context, CL_MEM_READ_WRITE, 4), elements, {});
  gate.setStatus(CL_OUT_OF_RESOURCES);
  clFlush(queue());
  clWaitForEvents(1, &behind());
  if (cl::Platform(test::device().getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>() == "Intel(R) OpenCL") {
    test::skip("Intel's CPU runtime reports the commands that it ended as complete");
  } else {
    CHECK(behind.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() < 0);
  }

  test::check_refused([&] { workspace.inclusive_scan_in_place(data, 1); }, {"previous operation failed"});
  CHECK(workspace.scratch_bytes() == 0);
  CHECK_NOTHROW(workspace.close());
  cl::CommandQueue(context, test::device())
      .enqueueReadBuffer(data, CL_TRUE, 0, after.size() * sizeof(float), after.data());
  CHECK_SAME(after, ones);
}
