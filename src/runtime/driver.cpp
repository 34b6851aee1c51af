#include "runtime/driver.hpp"

namespace clprim::detail {
namespace {

#define CLPRIM_STATUS(name) \
  { name, #name }

constexpr std::pair<cl_int, const char*> status_names[] = {
    CLPRIM_STATUS(CL_DEVICE_NOT_AVAILABLE),
    CLPRIM_STATUS(CL_COMPILER_NOT_AVAILABLE),
    CLPRIM_STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE),
    CLPRIM_STATUS(CL_OUT_OF_RESOURCES),
    CLPRIM_STATUS(CL_OUT_OF_HOST_MEMORY),
    CLPRIM_STATUS(CL_BUILD_PROGRAM_FAILURE),
    CLPRIM_STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    CLPRIM_STATUS(CL_INVALID_VALUE),
    CLPRIM_STATUS(CL_INVALID_CONTEXT),
    CLPRIM_STATUS(CL_INVALID_COMMAND_QUEUE),
    CLPRIM_STATUS(CL_INVALID_MEM_OBJECT),
    CLPRIM_STATUS(CL_INVALID_BINARY),
    CLPRIM_STATUS(CL_INVALID_BUILD_OPTIONS),
    CLPRIM_STATUS(CL_INVALID_KERNEL_NAME),
    CLPRIM_STATUS(CL_INVALID_ARG_INDEX),
    CLPRIM_STATUS(CL_INVALID_ARG_SIZE),
    CLPRIM_STATUS(CL_INVALID_KERNEL_ARGS),
    CLPRIM_STATUS(CL_INVALID_WORK_GROUP_SIZE),
    CLPRIM_STATUS(CL_INVALID_EVENT_WAIT_LIST),
    CLPRIM_STATUS(CL_INVALID_EVENT),
    CLPRIM_STATUS(CL_INVALID_OPERATION),
    CLPRIM_STATUS(CL_INVALID_BUFFER_SIZE),
};

}  // namespace

std::string status_name(cl_int status) {
  for (const auto& [code, name] : status_names) {
    if (code == status) return std::string(name) + " (" + std::to_string(status) + ")";
  }
  return "status " + std::to_string(status);
}

void throw_failure(cl_int status, const char* what) {
  throw Error(status, std::string(what) + " failed with " + status_name(status));
}

Buffer create_buffer(cl_context context, std::size_t bytes, const void* contents) {
  const cl_mem_flags flags = CL_MEM_READ_WRITE | (contents != nullptr ? CL_MEM_COPY_HOST_PTR : 0);
  cl_int status = CL_SUCCESS;
  Buffer buffer = Buffer::adopt(clCreateBuffer(context, flags, bytes, const_cast<void*>(contents), &status));
  if (status != CL_SUCCESS) throw_failure(status, ("allocating " + std::to_string(bytes) + " bytes").c_str());
  return buffer;
}

}  // namespace clprim::detail
