// The fragments of docs/scan.md.
#include "support/support.hpp"

namespace {

template <class T>
std::vector<T> download(const cl::Buffer& buffer, std::size_t count) {
  std::vector<T> values(count);
  test::queue().enqueueReadBuffer(buffer, CL_TRUE, 0, count * sizeof(T), values.data());
  return values;
}

}  // namespace

TEST_CASE("the examples of scan.md give what they say") {
  clprim::Workspace& workspace = test::workspace();
  const cl::CommandQueue& queue = test::queue();

  const auto upload = [&](auto values) { return cl::Buffer(queue, values.begin(), values.end(), false); };
  const auto room = [&](std::size_t words) { return upload(std::vector<cl_uint>(words)); };
  const cl::Buffer sums = room(8), totals = room(3);
  const cl::Buffer values = upload(std::vector<cl_uint>{3, 1, 4, 1, 5, 9, 2, 6});
  const cl::Buffer offsets = upload(std::vector<cl_uint>{0, 3, 3, 8});

  clprim::Elements elements{8, clprim::Type::u32};
  elements.segments = {3, offsets};
  workspace.inclusive_scan(values, sums, elements);                    // 3 4 8 1 6 15 17 23
  workspace.reduce(values, totals, elements, clprim::Reduction::sum);  // 8 0 23

  CHECK_SAME(download<cl_uint>(sums, 8), std::vector<cl_uint>{3, 4, 8, 1, 6, 15, 17, 23});
  CHECK_SAME(download<cl_uint>(totals, 3), std::vector<cl_uint>{8, 0, 23});

  const cl::Buffer slots = room(5), kept = room(1);
  const cl::Buffer flags = upload(std::vector<cl_uchar>{1, 0, 1, 1, 0});
  const clprim::Operator count(clprim::Reduction::sum, clprim::Type::u32);
  workspace.scan(flags, slots, {5, clprim::Type::u8}, {/*exclusive=*/true, count, kept});  // 0 1 1 2 3, and 3

  CHECK_SAME(download<cl_uint>(slots, 5), std::vector<cl_uint>{0, 1, 1, 2, 3});
  CHECK(download<cl_uint>(kept, 1)[0] == 3);

  // x -> a * x + b, one after another: the recurrence x[i] = a[i] * x[i - 1] + b[i].
  const char* source = R"(
    typedef struct { float a, b; } element;
    element identity(void) { return (element){1, 0}; }
    element combine(element f, element g) { return (element){f.a * g.a, f.b * g.a + g.b}; }
  )";
  const cl::Buffer steps = upload(std::vector<float>{2, 1, 3, 5, 1, 7});
  workspace.scan(steps, steps, {3}, {false, clprim::Operator(source, 8)});  // (2, 1) (6, 8) (6, 15)

  CHECK_SAME(download<float>(steps, 6), std::vector<float>{2, 1, 6, 8, 6, 15});
}
