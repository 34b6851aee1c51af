// A sequence of operations whose arguments all lie in one buffer, and the host's prediction of every byte of it.
//
// Arguments sit at random offsets among random bytes, so the whole rest of the buffer guards each output. An input may
// be an earlier step's output, so a step that starts too soon gives a wrong result.
#pragma once

#include <clprim/clprim.hpp>
#include <cstdint>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

namespace model {

using std::size_t;

// An argument's place in the buffer. The default is an argument left out.
struct Slot {
  size_t byte = 0, count = 0, element_bytes = 0;

  clprim::View in(const cl::Buffer& buffer) const {
    return element_bytes == 0 ? clprim::View() : clprim::View(buffer, byte / element_bytes);
  }
  size_t byte_of(size_t element) const { return byte + element * element_bytes; }
};

class Script {
 public:
  using Enqueue = std::function<cl::Event(clprim::Workspace&, const cl::Buffer&, const clprim::Waits&)>;
  struct Step {
    std::string description;
    Enqueue enqueue;
    bool stores = false;  // Makes a corpus or weights, and so may allocate and flush.
    size_t end = 0;       // Of the bytes that were placed for it.
  };

  explicit Script(std::uint64_t seed) : random_(seed) { place(0, 1); }

  // Random choices.
  size_t below(size_t bound) { return bound == 0 ? 0 : random_() % bound; }
  bool one_in(size_t times) { return below(times) == 0; }
  // From 1 to `most`, with each power of two equally likely.
  size_t up_to(size_t most);
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  // A new argument that holds random bits.
  Slot place(size_t count, size_t element_bytes);
  // A new argument that holds these values.
  template <class T>
  Slot place(const std::vector<T>& values) {
    const Slot slot = place(values.size(), sizeof(T));
    copy(values, slot, initial_);
    copy(values, slot, expected_);
    return slot;
  }
  // An input whose bits do not matter: a new argument, or part of an earlier result.
  Slot any_bits(size_t count, size_t element_bytes);

  // What the slot holds after the steps so far.
  template <class T>
  std::vector<T> load(const Slot& slot) const {
    std::vector<T> values(slot.count * slot.element_bytes / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), &expected_[slot.byte], values.size() * sizeof(T));
    return values;
  }

  // The step being added writes exactly these bits at the start of the slot,
  template <class T>
  void expect(const Slot& slot, const std::vector<T>& values) {
    copy(values, slot, expected_);
    results_.push_back({slot.byte, values.size() * sizeof(T), 1});
  }
  // or an f32 or f16 near this value,
  void expect_near(const Slot& slot, size_t element, double value, double tolerance) {
    estimates_.push_back({{slot.byte_of(element), 1, slot.element_bytes}, value, tolerance});
  }
  // or anything from this element on.
  void expect_anything(const Slot& slot, size_t first) {
    undefined_.push_back({slot.byte_of(first), slot.count - first, slot.element_bytes});
  }

  void add(std::string description, Enqueue enqueue, bool stores = false) {
    steps_.push_back({std::move(description), std::move(enqueue), stores, initial_.size()});
  }
  const std::vector<Step>& steps() const { return steps_; }
  size_t bytes() const { return initial_.size(); }

  // Enqueues the upload of the buffer's first contents, and every step behind it. Gives the last step's event.
  cl::Event start(clprim::Workspace& workspace, const cl::CommandQueue& queue, const cl::Buffer& buffer) const;
  // Reads the buffer once `last` completes. Gives "" if it is as predicted, else the first difference.
  std::string judge(const cl::CommandQueue& queue, const cl::Buffer& buffer, const cl::Event& last) const;

 private:
  using Bytes = std::vector<unsigned char>;
  struct Estimate {
    Slot slot;
    double value, tolerance;
  };

  template <class T>
  static void copy(const std::vector<T>& values, const Slot& slot, Bytes& image) {
    if (!values.empty()) std::memcpy(&image[slot.byte], values.data(), values.size() * sizeof(T));
  }
  std::string blame(size_t byte) const;

  std::mt19937_64 random_;
  Bytes initial_, expected_;
  std::vector<Slot> results_, undefined_;
  std::vector<Estimate> estimates_;
  std::vector<Step> steps_;
};

// "name(3, 5, 8)"
std::string describe(const char* name, std::initializer_list<size_t> numbers);

}  // namespace model
