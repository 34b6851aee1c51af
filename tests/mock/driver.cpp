#include "mock/driver.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "mock/signatures.hpp"

using clprim::detail::Buffer;
using clprim::detail::Event;
using std::size_t;

// Objects are freed with their last reference, so a sanitizer sees a count that is off in either direction.
struct Counted {
  cl_context context = nullptr;
  int references = 1;
};
struct _cl_device_id : mock::Device {};
struct _cl_context : Counted {
  _cl_device_id device;
  mock::Tally tally;
};
struct _cl_command_queue : Counted {
  bool for_proof = false;
  std::string last_options{};  // Of the last kernel's program.
};
struct _cl_event : Counted {
  cl_int status = CL_QUEUED;
};
struct _cl_mem : Counted {
  size_t bytes = 0;
  cl_mem_flags flags = 0;
  Buffer root;
  size_t origin = 0;
};
struct _cl_program : Counted {
  std::string source, options;
};
struct _cl_kernel : Counted, mock::Signature {
  std::string options;
};

namespace {

// A program's "binary" is this line, its options, and its source.
constexpr std::string_view ptx_heading = ".target sm_90\n";

void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "mock driver: a call broke the rule that %s\n", rule);
  std::abort();
}

// The last three arguments of a query.
struct Answer {
  cl_int bytes(const void* data, size_t length) const {
    require(value == nullptr || size >= length, "an answer has room");
    if (value != nullptr) std::memcpy(value, data, length);
    if (size_out != nullptr) *size_out = length;
    return CL_SUCCESS;
  }
  template <class Value>
  cl_int operator()(const Value& answer) const {
    return bytes(&answer, sizeof answer);
  }
  cl_int operator()(const std::string& text) const { return bytes(text.c_str(), text.size() + 1); }

  size_t size;
  void* value;
  size_t* size_out;
};

template <class Object>
Object* created(Object* object, cl_int* status) {
  if (status != nullptr) *status = CL_SUCCESS;
  return object;
}

cl_int enqueued(cl_command_queue queue, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  require((wait_count == 0) == (waits == nullptr), "an empty wait list is null");
  for (cl_uint i = 0; i < wait_count; ++i) {
    require(waits[i]->context == queue->context && waits[i]->status >= 0, "a wait is a sound event of this context");
  }
  if (!queue->for_proof) ++queue->context->tally.commands;
  if (event != nullptr) *event = new _cl_event{{queue->context}};
  return CL_SUCCESS;
}

bool is_refused(cl_kernel kernel) {
  return kernel->options.find("-D" + kernel->context->device.refused_macro + "=") != std::string::npos;
}

void require_inside(cl_mem buffer, size_t offset, size_t size) {
  require(size != 0 && offset <= buffer->bytes && size <= buffer->bytes - offset, "a region is inside its buffer");
}

}  // namespace

namespace mock {

Device nvidia(cl_uint sm) {
  Device device{"NVIDIA CUDA", "NVIDIA sm_" + std::to_string(sm), "cl_nv_device_attribute_query"};
  device.compute_units = 132;
  device.nvidia_sm = sm;
  device.group_limit = device.kernel_group_limit = 1024;
  device.local_bytes = 48 << 10;
  return device;
}

Device amd(const std::string& architecture) {
  Device device{"AMD Accelerated Parallel Processing", architecture,
                "cl_khr_fp16 cl_khr_fp64 cl_amd_device_attribute_query"};
  device.local_bytes = 64 << 10;
  device.subgroup_width = architecture.rfind("gfx9", 0) == 0 ? 64 : 32;
  return device;
}

Device intel(const std::string& architecture) {
  Device device{
      "Intel(R) OpenCL Graphics", architecture,
      "cl_khr_fp16 cl_khr_subgroups cl_khr_subgroup_shuffle cl_khr_subgroup_ballot cl_khr_integer_dot_product "
      "cl_intel_subgroups cl_intel_required_subgroup_size cl_intel_subgroup_matrix_multiply_accumulate"};
  device.compute_units = 512;
  device.buffer_bytes = device.any_bytes = size_t{1} << 32;
  device.group_limit = device.kernel_group_limit = 1024;
  device.local_bytes = 64 << 10;
  device.subgroup_width = architecture == "dg2" ? 8 : 16;
  return device;
}

Device cpu() { return {"Portable Computing Language", "CPU", "", CL_DEVICE_TYPE_CPU, 8}; }

Driver::Driver(Device device) : queue_(new _cl_command_queue{{new _cl_context{{}, {std::move(device)}, {}}}}) {}

Driver::~Driver() {
  require(queue_->references == 1 && queue_->context->references == 1, "each retain has its release");
  delete queue_->context;
  delete queue_;
}

Tally& Driver::tally() const { return queue_->context->tally; }

Buffer Driver::buffer(size_t bytes, cl_mem_flags flags) const {
  return Buffer::adopt(new _cl_mem{{queue_->context}, bytes, flags, {}, 0});
}

clprim::View Driver::any(size_t offset) const { return {buffer(queue_->context->device.any_bytes), offset}; }

Buffer Driver::sub_buffer(const Buffer& root, size_t origin, size_t bytes) {
  return Buffer::adopt(new _cl_mem{{root.get()->context}, bytes, root.get()->flags, root, origin});
}

Event Driver::event(cl_int status) const { return Event::adopt(new _cl_event{{queue_->context}, status}); }

}  // namespace mock

#define COUNTED(Name, type)                       \
  cl_int clRetain##Name(type object) {            \
    ++object->references;                         \
    return CL_SUCCESS;                            \
  }                                               \
  cl_int clRelease##Name(type object) {           \
    if (--object->references == 0) delete object; \
    return CL_SUCCESS;                            \
  }
#define QUERY size_t size, void *value, size_t *size_out
#define ORDER cl_uint wait_count, const cl_event *waits, cl_event *event

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
COUNTED(Context, cl_context)
COUNTED(CommandQueue, cl_command_queue)
COUNTED(Event, cl_event)
COUNTED(MemObject, cl_mem)
COUNTED(Program, cl_program)
COUNTED(Kernel, cl_kernel)

// A platform is its device under another type.
cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info, QUERY) {
  return Answer{size, value, size_out}(reinterpret_cast<cl_device_id>(platform)->platform);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, QUERY) {
  constexpr cl_device_info nv_major = 0x4000, nv_minor = 0x4001;
  const Answer answer{size, value, size_out};
  const size_t sides[] = {device->group_limit, device->group_limit, device->group_limit};
  if (name == CL_DEVICE_PLATFORM) return answer(device);
  if (name == CL_DEVICE_NAME) return answer(device->name);
  if (name == CL_DEVICE_VENDOR) return answer(device->platform);
  if (name == CL_DEVICE_VERSION) return answer(std::string("OpenCL 3.0"));
  if (name == CL_DEVICE_EXTENSIONS) return answer(device->extensions);
  if (name == CL_DEVICE_ENDIAN_LITTLE) return answer(device->little_endian);
  if (name == CL_DEVICE_TYPE) return answer(device->type);
  if (name == CL_DEVICE_MAX_COMPUTE_UNITS) return answer(device->compute_units);
  if (name == CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS) return answer(cl_uint{3});
  if (name == CL_DEVICE_MAX_WORK_ITEM_SIZES) return answer(sides);
  if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE) return answer(device->group_limit);
  if (name == CL_DEVICE_LOCAL_MEM_SIZE) return answer(device->local_bytes);
  if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE) return answer(device->buffer_bytes);
  constexpr cl_device_info amd_width = 0x4043, intel_widths = 0x4108, group_multiple = 0x1067;
  std::vector<size_t> widths(4096, 32);  // PoCL 7.1 lists this many.
  widths[0] = device->subgroup_width, widths[1] = 16;
  constexpr cl_device_info dot_acceleration = 0x1075;
  if (name == dot_acceleration) return answer(std::array<cl_bool, 6>{CL_TRUE, CL_TRUE, device->fast_dot});
  if (name == amd_width) return answer(device->subgroup_width);
  if (name == intel_widths) return answer.bytes(widths.data(), widths.size() * sizeof widths[0]);
  if (name == group_multiple) return answer(widths[0]);
  if (name == nv_major) return answer(device->nvidia_sm / 10);
  if (name == nv_minor) return answer(device->nvidia_sm % 10);
  return CL_INVALID_VALUE;
}

cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info name, QUERY) {
  const Answer answer{size, value, size_out};
  if (name == CL_QUEUE_CONTEXT) return answer(queue->context);
  if (name == CL_QUEUE_DEVICE) return answer(&queue->context->device);
  const cl_command_queue_properties out_of_order = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  return answer(queue->context->device.out_of_order ? out_of_order : 0);
}

cl_int clGetMemObjectInfo(cl_mem buffer, cl_mem_info name, QUERY) {
  const Answer answer{size, value, size_out};
  if (name == CL_MEM_CONTEXT) return answer(buffer->context);
  if (name == CL_MEM_TYPE) return answer(cl_mem_object_type{CL_MEM_OBJECT_BUFFER});
  if (name == CL_MEM_SIZE) return answer(buffer->bytes);
  if (name == CL_MEM_FLAGS) return answer(buffer->flags);
  if (name == CL_MEM_HOST_PTR) return answer(static_cast<void*>(nullptr));
  if (name == CL_MEM_ASSOCIATED_MEMOBJECT) return answer(buffer->root.get());
  return name == CL_MEM_OFFSET ? answer(buffer->origin) : CL_INVALID_VALUE;
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, QUERY) {
  const Answer answer{size, value, size_out};
  return name == CL_EVENT_CONTEXT ? answer(event->context) : answer(event->status);
}

cl_int clGetProgramInfo(cl_program program, cl_program_info name, QUERY) {
  const Answer answer{size, value, size_out};
  if (name == CL_PROGRAM_NUM_DEVICES) return answer(cl_uint{1});
  if (name == CL_PROGRAM_DEVICES) return answer(&program->context->device);
  const std::string binary = std::string(ptx_heading) + program->options + "\n" + program->source;
  if (name == CL_PROGRAM_BINARY_SIZES) return answer(binary.size());
  binary.copy(*static_cast<char**>(value), binary.size());
  return CL_SUCCESS;
}

cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info, QUERY) { return Answer{size, value, size_out}(kernel->name); }

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, QUERY) {
  const Answer answer{size, value, size_out};
  if (name == CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE) return answer(size_t{device->subgroup_width});
  if (name == CL_KERNEL_WORK_GROUP_SIZE) return answer(device->kernel_group_limit);
  if (name == CL_KERNEL_PRIVATE_MEM_SIZE) return answer(device->kernel_private_bytes);
  return answer(is_refused(kernel) ? device->local_bytes + 1 : 0);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void*, cl_int* status) {
  require(size != 0 && size <= context->device.buffer_bytes, "a buffer's size is one that the device allows");
  return created(new _cl_mem{{context}, size, flags, {}, 0}, status);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id, cl_command_queue_properties, cl_int* status) {
  return created(new _cl_command_queue{{context}, true}, status);
}

cl_event clCreateUserEvent(cl_context context, cl_int* status) { return created(new _cl_event{{context}}, status); }

cl_int clSetUserEventStatus(cl_event event, cl_int status) {
  event->status = status;
  return CL_SUCCESS;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint, const char** texts, const size_t*, cl_int* status) {
  return created(new _cl_program{{context}, texts[0], ""}, status);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint, const cl_device_id*, const size_t* sizes,
                                     const unsigned char** binaries, cl_int*, cl_int* status) {
  const std::string binary(reinterpret_cast<const char*>(binaries[0]), sizes[0]);
  const size_t options = binary.find('\n') + 1, source = binary.find('\n', options) + 1;
  return created(new _cl_program{{context}, binary.substr(source), binary.substr(options, source - options)}, status);
}

cl_int clBuildProgram(cl_program program, cl_uint, const cl_device_id*, const char* options,
                      void (*)(cl_program, void*), void*) {
  if (!program->options.empty()) return CL_SUCCESS;  // From a binary.
  program->options = options;
  program->context->tally.builds.emplace(program->source, options);
  return CL_SUCCESS;
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint count, cl_kernel* kernels, cl_uint* count_out) {
  const std::vector<mock::Signature>& found = mock::signatures(program->source, program->options);
  if (count_out != nullptr) *count_out = static_cast<cl_uint>(found.size());
  for (cl_uint i = 0; i < count; ++i) kernels[i] = new _cl_kernel{{program->context}, found.at(i), program->options};
  return CL_SUCCESS;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint position, size_t size, const void* value) {
  require(size != 0 && value != nullptr, "an argument has a value");
  if (kernel->takes_buffer.at(position) && kernel->context->device.nvidia_sm == 0) {
    require(*static_cast<const cl_mem*>(value) != nullptr, "a buffer argument is not null");
  }
  return CL_SUCCESS;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint sides, const size_t*,
                              const size_t* global, const size_t* local, ORDER) {
  if (is_refused(kernel)) {
    size_t& allowed = queue->context->device.launches_before_refusal;
    if (allowed == 0) return CL_OUT_OF_RESOURCES;
    --allowed;
  }
  queue->last_options = kernel->options;
  size_t group = 1;
  for (cl_uint side = 0; side < sides; ++side) {
    require(global[side] != 0 && local[side] != 0 && global[side] % local[side] == 0, "a grid is made of whole groups");
    require(global[side] / local[side] <= (side == 0 ? 0x7FFFFFFF : 0xFFFF), "a grid is within NVIDIA's limits");
    require(global[side] / local[side] <= 0xFFFF || queue->context->device.platform != "clvk", "a grid fits Vulkan");
    group *= local[side];
  }
  require(group <= queue->context->device.kernel_group_limit, "a group fits its kernel");
  return enqueued(queue, wait_count, waits, event);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void*, size_t pattern_size, size_t offset,
                           size_t size, ORDER) {
  require_inside(buffer, offset, size);
  require(offset % pattern_size == 0 && size % pattern_size == 0, "a fill is made of whole patterns");
  return enqueued(queue, wait_count, waits, event);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                           size_t size, ORDER) {
  require_inside(from, from_offset, size);
  require_inside(to, to_offset, size);
  require(from != to || from_offset + size <= to_offset || to_offset + size <= from_offset, "a copy does not overlap");
  return enqueued(queue, wait_count, waits, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool, size_t offset, size_t size, const void*,
                            ORDER) {
  require(queue->for_proof, "the caller's queue is not waited for");
  require_inside(buffer, offset, size);
  return enqueued(queue, wait_count, waits, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem, cl_bool, size_t, size_t size, void* verdicts, ORDER) {
  require(queue->for_proof, "nothing is read back on the caller's queue");
  if (queue->last_options.find("-DREAD=") == std::string::npos) ++queue->context->tally.proofs;  // Else load_gguf.
  const bool wrong = queue->last_options.find("-D" + queue->context->device.wrong_macro + "=") != std::string::npos;
  if (wrong && queue->context->device.wrong_proof_fails) return CL_OUT_OF_RESOURCES;
  std::fill_n(static_cast<cl_uint*>(verdicts), size / sizeof(cl_uint), 1);
  if (wrong) static_cast<cl_uint*>(verdicts)[size / sizeof(cl_uint) - 1] = 0;
  return enqueued(queue, wait_count, waits, event);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, ORDER) { return enqueued(queue, wait_count, waits, event); }
cl_int clFlush(cl_command_queue) { return CL_SUCCESS; }
cl_int clFinish(cl_command_queue) { return CL_SUCCESS; }
cl_int clWaitForEvents(cl_uint, const cl_event*) { return CL_SUCCESS; }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
