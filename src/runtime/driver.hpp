// Checked calls into the OpenCL driver.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "clprim/detail/handle.hpp"
#include "clprim/error.hpp"

namespace clprim::detail {

using Context = Handle<cl_context, clRetainContext, clReleaseContext>;
using Queue = Handle<cl_command_queue, clRetainCommandQueue, clReleaseCommandQueue>;

// Such as "CL_OUT_OF_RESOURCES (-5)".
std::string status_name(cl_int status);

[[noreturn]] void throw_failure(cl_int status, const char* what);

inline void check(cl_int status, const char* what) {
  if (status != CL_SUCCESS) throw_failure(status, what);
}

// The ways in which drivers say that a kernel is too much for the device.
inline bool means_cannot_run(cl_int status) {
  return status == CL_INVALID_WORK_GROUP_SIZE || status == CL_INVALID_WORK_ITEM_SIZE || status == CL_OUT_OF_RESOURCES;
}

// One fixed-size answer of a clGet*Info function; `keys` are its arguments before the size.
template <class Value, class Query, class... Keys>
Value info(Query query, Keys... keys) {
  Value value{};
  check(query(keys..., sizeof value, &value, nullptr), "an OpenCL query");
  return value;
}

template <class Element, class Query, class... Keys>
std::vector<Element> list_info(Query query, Keys... keys) {
  std::size_t size = 0;
  check(query(keys..., 0, nullptr, &size), "an OpenCL query");
  std::vector<Element> list(size / sizeof(Element));
  if (size > 0) check(query(keys..., size, list.data(), nullptr), "an OpenCL query");
  return list;
}

template <class Query, class... Keys>
std::string text_info(Query query, Keys... keys) {
  const std::vector<char> text = list_info<char>(query, keys...);
  return {text.begin(), std::find(text.begin(), text.end(), '\0')};
}

// Negative if the command failed.
inline cl_int status_of(cl_event event) {
  return info<cl_int>(clGetEventInfo, event, cl_event_info{CL_EVENT_COMMAND_EXECUTION_STATUS});
}

// A buffer for kernels to read and write, holding a copy of `contents` if there are any.
Buffer create_buffer(cl_context context, std::size_t bytes, const void* contents = nullptr);

}  // namespace clprim::detail
