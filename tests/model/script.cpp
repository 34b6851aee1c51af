#include "model/script.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/half.hpp"
#include "runtime/numbers.hpp"

namespace model {
namespace {

using clprim::detail::round_up;

constexpr size_t guard_bytes = 64;
constexpr size_t full_alignment = 256;

float float_at(const unsigned char* bytes, size_t size) {
  float single = 0;
  std::uint16_t half = 0;
  std::memcpy(size == sizeof single ? static_cast<void*>(&single) : &half, bytes, size);
  return size == sizeof single ? single : clprim::detail::half_to_float(half);
}

}  // namespace

size_t Script::up_to(size_t most) {
  const double share = static_cast<double>(below(1024) + 1) / 1024;
  return std::max<size_t>(1, static_cast<size_t>(std::pow(static_cast<double>(most), share)));
}

Slot Script::place(size_t count, size_t element_bytes) {
  const size_t start = initial_.size();
  const size_t aligned = round_up(round_up(start + guard_bytes, full_alignment), element_bytes);
  const Slot slot{aligned + (one_in(2) ? 0 : below(40)) * element_bytes, count, element_bytes};
  initial_.resize(round_up(slot.byte_of(count) + guard_bytes, sizeof(std::uint64_t)));
  std::uint64_t bits = random_() | 1;
  for (size_t at = start; at < initial_.size(); at += sizeof bits) {
    bits ^= bits << 13;  // Marsaglia's xorshift, for speed.
    bits ^= bits >> 7;
    bits ^= bits << 17;
    std::memcpy(&initial_[at], &bits, sizeof bits);
  }
  expected_.insert(expected_.end(), initial_.begin() + static_cast<std::ptrdiff_t>(start), initial_.end());
  return slot;
}

Slot Script::any_bits(size_t count, size_t element_bytes) {
  constexpr size_t recent = 4;
  for (size_t back = 1; back <= std::min(recent, results_.size()); ++back) {
    const Slot& result = results_[results_.size() - back];
    const Slot slot{round_up(result.byte, element_bytes), count, element_bytes};
    if (slot.byte_of(count) <= result.byte + result.count && one_in(3)) return slot;
  }
  return place(count, element_bytes);
}

cl::Event Script::start(clprim::Workspace& workspace, const cl::CommandQueue& queue, const cl::Buffer& buffer) const {
  cl::Event uploaded;
  queue.enqueueWriteBuffer(buffer, CL_FALSE, 0, initial_.size(), initial_.data(), nullptr, &uploaded);
  cl::Event last = uploaded;
  clprim::Waits waits{uploaded};
  for (const Step& step : steps_) {
    last = step.enqueue(workspace, buffer, waits);
    if (!step.stores) waits.clear();  // From here on the workspace's own order must do. make_weights takes no waits.
  }
  return last;
}

std::string Script::judge(const cl::CommandQueue& queue, const cl::Buffer& buffer, const cl::Event& last) const {
  Bytes actual(expected_.size());
  const std::vector<cl::Event> after{last};
  queue.enqueueReadBuffer(buffer, CL_TRUE, 0, actual.size(), actual.data(), &after);

  const auto accept = [&](const Slot& slot) {
    std::memcpy(&actual[slot.byte], &expected_[slot.byte], slot.count * slot.element_bytes);
  };
  std::for_each(undefined_.begin(), undefined_.end(), accept);
  for (const auto& [slot, value, tolerance] : estimates_) {
    const float got = float_at(&actual[slot.byte], slot.element_bytes);
    if (!(std::abs(got - value) <= tolerance)) {
      return blame(slot.byte) + " gave " + std::to_string(got) + ", not " + std::to_string(value) + " within " +
             std::to_string(tolerance);
    }
    accept(slot);
  }
  if (actual == expected_) return "";
  const auto byte =
      static_cast<size_t>(std::mismatch(actual.begin(), actual.end(), expected_.begin()).first - actual.begin());
  return blame(byte) + " left " + std::to_string(actual[byte]) + ", not " + std::to_string(expected_[byte]);
}

std::string Script::blame(size_t byte) const {
  const auto step = std::find_if(steps_.begin(), steps_.end() - 1, [&](const Step& each) { return byte < each.end; });
  return "at byte " + std::to_string(byte) + ", step " + std::to_string(step - steps_.begin()) + ", " +
         step->description;
}

std::string describe(const char* name, std::initializer_list<size_t> numbers) {
  std::string list;
  for (const size_t number : numbers) list += (list.empty() ? "" : ", ") + std::to_string(number);
  return std::string(name) + "(" + list + ")";
}

}  // namespace model
