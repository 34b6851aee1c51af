// Boost.Compute's scan and copy_if, on the OpenCL device that CLPRIM_DEVICE names.
#include "common/pick_device.hpp"

#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/algorithm/copy_if.hpp>
#include <boost/compute/algorithm/fill.hpp>
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/lambda.hpp>
#include <boost/version.hpp>
#include <memory>

#include "peers/peer.hpp"

namespace {

namespace compute = boost::compute;

compute::command_queue& queue() {
  static const compute::device device(example::pick_device()());
  static compute::command_queue only(compute::context(device), device);
  return only;
}

struct Buffers {
  explicit Buffers(std::size_t count) : in(count, queue().get_context()), out(count, queue().get_context()) {}
  compute::vector<cl_uint> in, out;
  std::size_t written = 0;
};

bench::Arm make_arm(const bench::peer::Input& input) {
  const auto data = std::make_shared<Buffers>(input.count());
  input.upload([&](std::size_t at, const cl_uint* words, std::size_t count) {
    queue().enqueue_write_buffer(data->in.get_buffer(), at * sizeof *words, count * sizeof *words, words);
  });

  bench::Arm arm;
  arm.record.words = {{"arm", "Boost.Compute"},
                      {"device", queue().get_device().name()},
                      {"driver", "Boost " BOOST_LIB_VERSION},
                      {"route", input.is_flags() ? "copy_index_if" : "inclusive_scan"}};
  arm.call = [data, flags = input.is_flags()] {
    auto& [in, out, written] = *data;
    const auto end =
        flags ? compute::detail::copy_index_if(in.begin(), in.end(), out.begin(), compute::lambda::_1 != 0U, queue())
              : compute::inclusive_scan(in.begin(), in.end(), out.begin(), queue());
    written = flags ? end - out.begin() : in.size();
  };
  arm.finish = [] { queue().finish(); };
  arm.spoil = [data] { compute::fill(data->out.begin(), data->out.end(), ~0U, queue()); };
  arm.is_right = [data, &input] {
    return input.is_right(data->written, [&](std::size_t at, cl_uint* words, std::size_t count) {
      queue().enqueue_read_buffer(data->out.get_buffer(), at * sizeof *words, count * sizeof *words, words);
    });
  };
  return arm;
}

}  // namespace

int main(int argc, char** argv) { return bench::peer::run(argc, argv, make_arm); }
