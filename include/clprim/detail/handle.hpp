// Counted references to OpenCL objects. The compiled library uses these and never opencl.hpp, whose inline functions
// differ with the application's CL_HPP_* macros.
#pragma once

#include <cstddef>
#include <utility>

#include "clprim/detail/opencl_c.h"

namespace cl {
class Buffer;
class Event;
}  // namespace cl

namespace clprim::detail {

template <class Object, auto Retain, auto Release>
class Handle {
 public:
  Handle() = default;
  Handle(const Handle& other) noexcept : object_(other.object_) {
    if (object_ != nullptr) Retain(object_);
  }
  Handle(Handle&& other) noexcept : object_(other.detach()) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Handle() {
    if (object_ != nullptr) Release(object_);
  }

  // Takes over a reference that the caller owned.
  static Handle adopt(Object object) noexcept {
    Handle handle;
    handle.object_ = object;
    return handle;
  }
  // Adds a reference of its own.
  static Handle share(Object object) noexcept {
    if (object != nullptr) Retain(object);
    return adopt(object);
  }

  Object get() const noexcept { return object_; }
  // Hands the reference to the caller.
  Object detach() noexcept { return std::exchange(object_, nullptr); }
  explicit operator bool() const noexcept { return object_ != nullptr; }

 private:
  Object object_ = nullptr;
};

using Buffer = Handle<cl_mem, clRetainMemObject, clReleaseMemObject>;
using Event = Handle<cl_event, clRetainEvent, clReleaseEvent>;

// A borrowed wait list. Null entries are ignored.
struct EventList {
  const cl_event* events = nullptr;
  std::size_t count = 0;
};

}  // namespace clprim::detail
