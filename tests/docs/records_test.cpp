// The fragments of docs/records.md.
#include "support/support.hpp"

namespace {

using Words = std::vector<cl_uint>;

Words first(const cl::Buffer& buffer, std::size_t count) {
  Words words(count);
  test::queue().enqueueReadBuffer(buffer, CL_TRUE, 0, count * sizeof(cl_uint), words.data());
  return words;
}

}  // namespace

TEST_CASE("the examples of records.md give what they say") {
  clprim::Workspace& workspace = test::workspace();
  const cl::CommandQueue& queue = test::queue();

  const auto upload = [&](auto values) { return cl::Buffer(queue, values.begin(), values.end(), false); };
  const auto room = [&](std::size_t words) { return upload(std::vector<cl_uint>(words)); };
  const cl::Buffer indices = room(5), kept = room(5), both = room(5), count = room(1);
  const cl::Buffer records = upload(std::vector<cl_uint>{10, 20, 30, 40, 50});
  const cl::Buffer flags = upload(std::vector<cl_uchar>{0, 1, 0, 1, 1});
  const clprim::Elements of_flags{5, clprim::Type::u8};

  workspace.compact_indices(flags, indices, count, of_flags);                   // 1 3 4, and 3
  workspace.compact(records, flags, kept, count, of_flags, sizeof(cl_uint));    // 20 40 50, and 3
  workspace.partition(records, flags, both, count, of_flags, sizeof(cl_uint));  // 20 40 50 10 30, and 3

  CHECK_SAME(first(indices, 3), {1, 3, 4});
  CHECK_SAME(first(kept, 3), {20, 40, 50});
  CHECK_SAME(first(both, 5), {20, 40, 50, 10, 30});
  CHECK_SAME(first(count, 1), {3});

  const cl::Buffer unique = room(6), offsets = room(7);
  const cl::Buffer keys = upload(std::vector<cl_uint>{7, 7, 2, 2, 2, 7});
  workspace.find_runs(keys, unique, offsets, count, {6});  // 7 2 7, then 0 2 5 6, then 3

  CHECK_SAME(first(unique, 3), {7, 2, 7});
  CHECK_SAME(first(offsets, 4), {0, 2, 5, 6});
  CHECK_SAME(first(count, 1), {3});
}
