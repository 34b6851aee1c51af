// The commands of one call, recorded in full before any is enqueued. A program that fails to build or a group that does
// not fit therefore costs nothing but a second plan.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "runtime/event_chain.hpp"
#include "runtime/range.hpp"
#include "runtime/scratch.hpp"

namespace clprim::detail {

// The driver would not launch a kernel that asks for more than the driver promises.
struct LaunchRefused {
  Error error;
  cl_kernel kernel;
  bool is_first;  // No command of the list was enqueued before it.
};

class CommandList {
 public:
  // Unless the driver takes null buffers, another buffer of the launch stands in for one that is left out.
  explicit CommandList(bool takes_null_buffers) : takes_null_buffers_(takes_null_buffers) {}

  // Arguments gather until add_kernel takes them.
  void add_argument(const Pointer& pointer) { arguments_.emplace_back(pointer.range); }
  void add_argument(const Range& range);
  template <class Scalar>
  void add_argument(const Scalar& value) {
    static_assert(std::is_trivially_copyable_v<Scalar> && !std::is_pointer_v<Scalar> && !std::is_same_v<Scalar, bool>);
    arguments_.emplace_back(scalars_.size(), sizeof value);
    scalars_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  void add_kernel(cl_kernel kernel, std::vector<Launch> launches, bool exceeds_promises);
  void add_fill(const Range& range, std::size_t bytes, cl_uint pattern);
  void add_copy(const Range& from, const Range& to, std::size_t bytes);
  void clear();

  // Throws an Error, or LaunchRefused.
  void submit(Submission& submission, const Scratch& scratch) const;
  // Appends bytes that tell these commands from any others, but for the buffers that they work on.
  void describe(std::string& bytes) const;

 private:
  // Some bytes of scalars_, or, with a size of 0, a buffer.
  struct Argument {
    explicit Argument(const Range& range) : buffer(range.buffer), pool(range.pool) {}
    Argument(std::size_t first_byte, std::size_t bytes) : start(first_byte), size(bytes) {}

    std::size_t start = 0, size = 0;
    cl_mem buffer = nullptr;
    Pool pool = Pool::none;
  };
  enum class Kind { kernel, fill, copy };
  struct Command {
    Kind kind = Kind::kernel;
    cl_kernel kernel = nullptr;
    std::vector<Launch> launches;
    std::size_t first_argument = 0, end_argument = 0;
    Range from, to;
    std::size_t bytes = 0;
    cl_uint pattern = 0;
    bool exceeds_promises = false;
  };

  void set_arguments(const Command& command, const Scratch& scratch) const;
  void submit_launches(const Command& command, Submission& submission, bool last) const;

  bool takes_null_buffers_;
  std::vector<Argument> arguments_;
  std::string scalars_;
  std::vector<Command> commands_;
  std::size_t taken_arguments_ = 0;
};

}  // namespace clprim::detail
