#include "runtime/arguments.hpp"

#include <algorithm>

namespace clprim::detail {

using std::to_string;

constexpr std::size_t usual_claims = 6;

template <class Value>
Value Arguments::buffer_info(cl_mem buffer, cl_mem_info name) const {
  return named([&] { return info<Value>(clGetMemObjectInfo, buffer, name); });
}

Range Arguments::input(const char* name, const View& view, std::size_t length, std::size_t element_bytes) {
  return claim(name, view, length, element_bytes, true, false);
}

Range Arguments::output(const char* name, const View& view, std::size_t length, std::size_t element_bytes) {
  return claim(name, view, length, element_bytes, false, true);
}

Range Arguments::in_out(const char* name, const View& view, std::size_t length, std::size_t element_bytes) {
  in_place_ = true;
  return claim(name, view, length, element_bytes, true, true);
}

Range Arguments::optional_input(const char* name, const View& view, std::size_t length, std::size_t element_bytes) {
  return view.given() ? input(name, view, length, element_bytes) : Range{};
}

Range Arguments::optional_output(const char* name, const View& view, std::size_t length, std::size_t element_bytes) {
  return view.given() ? output(name, view, length, element_bytes) : Range{};
}

bool Arguments::same_place(const View& first, const View& second, std::size_t element_bytes) {
  if (first.buffer() == nullptr || second.buffer() == nullptr) return false;
  const Place a = place_of(first.buffer());
  const Place b = place_of(second.buffer());
  const bool same = a.root == b.root && a.origin + product("an offset", {first.offset(), element_bytes}) ==
                                            b.origin + product("an offset", {second.offset(), element_bytes});
  in_place_ = in_place_ || same;
  return same;
}

void Arguments::use(const char* name, const Residence& residence) {
  if (residence.context.get() != context_) {
    refuse(std::string(name) + " belongs to another context", CL_INVALID_CONTEXT);
  }
  if (residence.device != device_) refuse(std::string(name) + " belongs to another device", CL_INVALID_DEVICE);
  if (!residence.ready || *residence.complete) return;
  const std::size_t pending = waits_.size();
  add_wait(std::string("the making of ") + name, residence.ready.get());
  if (waits_.size() == pending) *residence.complete = true;
}

void Arguments::span(std::size_t elements) { reach_ = std::max(reach_, elements); }

void Arguments::add_waits(EventList waits) {
  for (std::size_t i = 0; i < waits.count; ++i) {
    if (waits.events[i] == nullptr) continue;
    const std::string name = "wait " + to_string(i);
    const auto context = [&] {
      return info<cl_context>(clGetEventInfo, waits.events[i], cl_event_info{CL_EVENT_CONTEXT});
    };
    if (named(context) != context_) {
      refuse(name + " belongs to another context", CL_INVALID_CONTEXT);
    }
    add_wait(name, waits.events[i]);
  }
}

// A command behind a failed event hangs some drivers, so it is never enqueued.
void Arguments::add_wait(const std::string& name, cl_event event) {
  const cl_int status = named([&] { return status_of(event); });
  if (status < 0) {
    refuse(name + " has already failed with " + status_name(status), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  }
  if (status != CL_COMPLETE) waits_.push_back(event);
}

Arguments::Place Arguments::place_of(cl_mem buffer) const {
  cl_mem parent = buffer_info<cl_mem>(buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
  return parent == nullptr ? Place{buffer, 0} : Place{parent, buffer_info<std::size_t>(buffer, CL_MEM_OFFSET)};
}

Range Arguments::claim(const char* name, const View& view, std::size_t length, std::size_t element_bytes, bool read,
                       bool written) {
  cl_mem buffer = view.buffer();
  if (buffer == nullptr) {
    if (length == 0) return {nullptr, 0, element_bytes};
    refuse(std::string(name) + (view.given() ? " is a null buffer" : " is required") + ", and must hold " +
               to_string(length) + " elements",
           CL_INVALID_MEM_OBJECT);
  }
  check_buffer(name, buffer);
  const std::size_t capacity = buffer_info<std::size_t>(buffer, CL_MEM_SIZE) / element_bytes;
  if (view.offset() > capacity || length > capacity - view.offset()) {
    refuse(std::string(name) + " needs " + to_string(length) + " elements from offset " + to_string(view.offset()) +
           ", but its buffer holds " + to_string(capacity));
  }
  if (length != 0) {
    const Place place = place_of(buffer);
    check_access(name, buffer, read, written);
    if (place.root != buffer) check_access(name, place.root, read, written);
    const std::size_t begin = place.origin + view.offset() * element_bytes;
    const Claim claim{name, place.root, begin, begin + length * element_bytes, written};
    check_overlap(claim);
    farthest_byte_ = std::max(farthest_byte_, place.origin + capacity * element_bytes);
    claims_.reserve(usual_claims);
    claims_.push_back(claim);
    span(view.offset() + length);
  }
  return {buffer, view.offset(), element_bytes};
}

void Arguments::check_buffer(const char* name, cl_mem buffer) const {
  if (buffer_info<cl_context>(buffer, CL_MEM_CONTEXT) != context_) {
    refuse(std::string(name) + " belongs to another context", CL_INVALID_CONTEXT);
  }
  if (buffer_info<cl_mem_object_type>(buffer, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER) {
    refuse(std::string(name) + " is not a buffer", CL_INVALID_MEM_OBJECT);
  }
}

void Arguments::check_access(const char* name, cl_mem buffer, bool read, bool written) const {
  const auto flags = buffer_info<cl_mem_flags>(buffer, CL_MEM_FLAGS);
  if (read && (flags & CL_MEM_WRITE_ONLY) != 0) {
    refuse(std::string(name) + " is read, but its buffer is CL_MEM_WRITE_ONLY", CL_INVALID_OPERATION);
  }
  if (written && (flags & CL_MEM_READ_ONLY) != 0) {
    refuse(std::string(name) + " is written, but its buffer is CL_MEM_READ_ONLY", CL_INVALID_OPERATION);
  }
}

void Arguments::check_overlap(const Claim& claim) const {
  const auto describe = [](const Claim& each) {
    return std::string(each.name) + " (bytes " + to_string(each.begin) + " to " + to_string(each.end) + ")";
  };
  for (const Claim& other : claims_) {
    if (other.root == claim.root && (other.written || claim.written) && other.begin < claim.end &&
        claim.begin < other.end) {
      refuse(describe(claim) + " overlaps " + describe(other), CL_MEM_COPY_OVERLAP);
    }
  }
}

}  // namespace clprim::detail
