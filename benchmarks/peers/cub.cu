// CUB's scan and select, as a stream of calls with their temporary storage allocated once.
#include <thrust/iterator/counting_iterator.h>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include <stdexcept>

#include "peers/cub.hpp"

namespace {

using bench::peer::allocate;
using bench::peer::check;
using Word = std::uint32_t;

void copy(Word* to, const Word* from, std::size_t words) {
  check(cudaMemcpy(to, from, words * sizeof(Word), cudaMemcpyDefault));
}

bench::Arm make_arm(const bench::peer::Input& input) {
  if (input.count() > INT32_MAX) throw std::runtime_error("this peer counts in 32 bits");
  const int count = static_cast<int>(input.count());
  const bool flags = input.is_flags();
  const auto in = allocate<Word>(count);
  const auto out = allocate<Word>(count);
  const auto selected = allocate<Word>(1);
  input.upload([&](std::size_t at, const Word* words, std::size_t length) { copy(in.get() + at, words, length); });

  const auto run = [=](void* storage, std::size_t& bytes) {
    const thrust::counting_iterator<Word> positions(0);
    return flags ? cub::DeviceSelect::Flagged(storage, bytes, positions, in.get(), out.get(), selected.get(), count)
                 : cub::DeviceScan::InclusiveSum(storage, bytes, in.get(), out.get(), count);
  };
  bench::Arm arm = bench::peer::cub_arm(flags ? "DeviceSelect::Flagged" : "DeviceScan::InclusiveSum", run);
  arm.spoil = [=] { check(cudaMemset(out.get(), 0xFF, count * sizeof(Word))); };
  arm.is_right = [=, &input] {
    Word length = count;
    if (flags) copy(&length, selected.get(), 1);
    return input.is_right(length, [&](std::size_t at, Word* words, std::size_t n) { copy(words, out.get() + at, n); });
  };
  return arm;
}

}  // namespace

int main(int argc, char** argv) { return bench::peer::run(argc, argv, make_arm); }
