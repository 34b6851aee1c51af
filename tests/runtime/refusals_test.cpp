// Bad arguments: each gets a message that names it, writes nothing, and leaves the workspace usable.
#include "support/support.hpp"

using clprim::Type;
using clprim::View;
using test::Array;
using test::check_refused;
using test::workspace;

namespace {

constexpr std::size_t count = 1024;

cl::Buffer buffer_of(std::size_t elements, cl_mem_flags flags = CL_MEM_READ_WRITE) {
  return {test::context(), flags, elements * sizeof(cl_uint)};
}

cl::Buffer sub_buffer(cl::Buffer& parent, std::size_t first, std::size_t elements) {
  const cl_buffer_region region{first * sizeof(cl_uint), elements * sizeof(cl_uint)};
  return parent.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region);
}

struct Fixture {
  Array<cl_uint> ones{std::vector<cl_uint>(count, 1)}, output{count};

  void check_unharmed() const {
    CHECK_SAME(output.read(), std::vector<cl_uint>(count, Array<cl_uint>::untouched()));
    workspace().inclusive_scan(ones, output, count);
    CHECK(output.read().back() == count);
  }
};

}  // namespace

TEST_CASE_FIXTURE(Fixture, "a range past its buffer's end is refused") {
  const cl::Buffer exact = buffer_of(100);
  check_refused([&] { workspace().inclusive_scan(exact, output, 101); }, {"inclusive_scan", "input", "101", "100"});
  check_refused([&] { workspace().exclusive_scan(ones, {exact, 1}, 100); }, {"exclusive_scan", "output", "offset 1"});
  check_refused([&] { workspace().inclusive_scan({exact, SIZE_MAX}, output, 2); }, {"input", "100"});
  check_refused([&] { workspace().inclusive_scan({exact, 101}, output, 0); }, {"input", "101"});
  check_refused([&] { workspace().inclusive_scan(ones, output, static_cast<std::size_t>(-2)); }, {"input"});
  check_refused([&] { workspace().inclusive_scan(exact, output, {51, Type::u64}); }, {"input", "51", "50"});
  check_refused([&] { workspace().compact_indices(ones, exact, output, 101); }, {"compact_indices", "indices", "101"});
  check_refused([&] { workspace().compact_indices(ones, output, {exact, 100}, 5); }, {"selected_count"});
  check_refused([&] { workspace().inclusive_scan(ones, output, {5, Type::u32, {exact, 100}}); }, {"device_count"});
  check_refused([&] { workspace().gather(exact, ones, output, {1, 51, 8}); }, {"gather", "records", "51", "50"});
  check_refused([&] { workspace().gather(exact, ones, output, {2, 2, SIZE_MAX / 2 + 1}); }, {"records"});
  check_unharmed();
}

TEST_CASE_FIXTURE(Fixture, "a missing argument or field is refused") {
  check_refused([&] { workspace().inclusive_scan(cl::Buffer(), output, 1); }, {"input", "null"});
  check_refused([&] { workspace().inclusive_scan(ones, View(), 1); }, {"output", "required"});
  check_refused(
      [&] {
        workspace().inclusive_scan(ones, output, {1, Type::u32, cl::Buffer()});
      },
      {"device_count", "null"});
  check_refused([&] { workspace().inclusive_scan(ones, output, clprim::Elements{}); }, {"count", "unset"});
  check_refused([&] { workspace().gather(ones, ones, output, {1}); }, {"records", "unset"});
  check_refused([&] { workspace().gather(ones, ones, output, {1, 1, 0}); }, {"record_bytes"});
  check_refused([] { clprim::Workspace none{cl::CommandQueue()}; }, {"queue", "null"});
  check_unharmed();
}

TEST_CASE_FIXTURE(Fixture, "a type, option or size that an operation lacks is refused") {
  check_refused([&] { workspace().inclusive_scan(ones, output, {1, Type::f16}); }, {"f16", "u32"});
  check_refused([&] { workspace().compact_indices(ones, output, output, {1, Type::f32}); }, {"f32", "u8"});
  check_refused([&] { workspace().prepare(clprim::Operation::reduce, Type::i8); }, {"prepare", "i8"});
  check_refused([&] { workspace().reduce(ones, output, {1}, static_cast<clprim::Reduction>(3)); }, {"reduction", "3"});
  check_refused([&] { workspace().compact_indices(ones, output, output, std::size_t{1} << 32); },
                {"count", "4294967296", "4294967295"});
  check_unharmed();
}

TEST_CASE_FIXTURE(Fixture, "an output that overlaps another argument is refused") {
  const cl::Buffer& same = output.buffer();
  check_refused([&] { workspace().inclusive_scan(same, same, 8); }, {"output", "overlaps", "input"});
  check_refused([&] { workspace().inclusive_scan(same, {same, 7}, 8); }, {"28 to 60", "0 to 32"});
  check_refused([&] { workspace().compact_indices(ones, same, {same, 7}, 8); }, {"selected_count", "indices"});
  check_refused([&] { workspace().inclusive_scan_in_place(same, {8, Type::u32, {same, 3}}); }, {"device_count"});

  cl::Buffer parent = buffer_of(3 * count);
  const cl::Buffer front = sub_buffer(parent, 0, 2 * count), back = sub_buffer(parent, count, 2 * count);
  check_refused([&] { workspace().inclusive_scan(front, back, count + 1); }, {"overlaps"});
  check_refused([&] { workspace().inclusive_scan({parent, count}, back, 1); }, {"overlaps"});
  check_unharmed();
}

TEST_CASE_FIXTURE(Fixture, "ranges that only touch, in one buffer or in two sub-buffers, are fine") {
  workspace().inclusive_scan(ones, {ones.buffer(), count / 2}, count / 2);
  CHECK(ones.read().back() == count / 2);

  cl::Buffer parent = buffer_of(2 * count);
  test::queue().enqueueFillBuffer(parent, cl_uint{2}, 0, 2 * count * sizeof(cl_uint));
  const cl::Buffer back = sub_buffer(parent, count, count);
  workspace().inclusive_scan(sub_buffer(parent, 0, count), back, count);
  cl_uint last = 0;
  test::queue().enqueueReadBuffer(back, CL_TRUE, (count - 1) * sizeof last, sizeof last, &last);
  CHECK(last == 2 * count);
}

TEST_CASE_FIXTURE(Fixture, "access flags that forbid the use are refused") {
  cl::Buffer write_only = buffer_of(count, CL_MEM_WRITE_ONLY), read_only = buffer_of(count, CL_MEM_READ_ONLY);
  check_refused([&] { workspace().inclusive_scan(write_only, output, 1); }, {"input", "CL_MEM_WRITE_ONLY"});
  check_refused([&] { workspace().inclusive_scan(ones, read_only, 1); }, {"output", "CL_MEM_READ_ONLY"});
  check_refused([&] { workspace().inclusive_scan_in_place(write_only, 1); }, {"data", "CL_MEM_WRITE_ONLY"});
  check_refused([&] { workspace().inclusive_scan(ones, sub_buffer(read_only, 0, 8), 1); }, {"CL_MEM_READ_ONLY"});
  check_unharmed();
}

TEST_CASE_FIXTURE(Fixture, "a buffer or event of another context is refused, and so is a failed wait") {
  const cl::Context other(test::device());
  const cl::Buffer foreign(other, CL_MEM_READ_WRITE, 64);
  cl::UserEvent foreign_event(other), failed(test::context());
  foreign_event.setStatus(CL_COMPLETE);
  failed.setStatus(CL_OUT_OF_RESOURCES);
  check_refused([&] { workspace().inclusive_scan(foreign, output, 1); }, {"input", "another context"});
  check_refused([&] { workspace().inclusive_scan(ones, output, 1, {foreign_event}); }, {"wait 0", "another context"});
  check_refused([&] { workspace().inclusive_scan(ones, output, 1, {cl::Event(), failed}); }, {"wait 1", "failed"});
  check_unharmed();
}
