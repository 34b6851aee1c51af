// Checks on a call's buffers and events: context, bounds, access flags and overlap.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "runtime/checks.hpp"
#include "runtime/driver.hpp"
#include "runtime/range.hpp"

namespace clprim::detail {

// Where a Corpus or QuantWeights lives, and the event after which it may be read.
struct Residence {
  Context context;
  cl_device_id device = nullptr;
  Event ready;
  // Set once `ready` has been seen complete, since asking a driver again would slow every call.
  std::shared_ptr<std::atomic<bool>> complete = std::make_shared<std::atomic<bool>>(false);
};

class Arguments : public Checks {
 public:
  Arguments(const char* operation, cl_context context, cl_device_id device)
      : Checks(operation), context_(context), device_(device) {}

  // Each checks `length` elements of the view, and that no range which is written overlaps another.
  // Kernels must not read an output, since its buffer may be write-only.
  Range input(const char* name, const View& view, std::size_t length, std::size_t element_bytes);
  Range output(const char* name, const View& view, std::size_t length, std::size_t element_bytes);
  Range in_out(const char* name, const View& view, std::size_t length, std::size_t element_bytes);
  Range optional_input(const char* name, const View& view, std::size_t length, std::size_t element_bytes);
  Range optional_output(const char* name, const View& view, std::size_t length, std::size_t element_bytes);

  // Whether two views start at the same byte, though perhaps through different sub-buffers. If so, the call works
  // in place.
  bool same_place(const View& first, const View& second, std::size_t element_bytes);

  // Checks that stored data is on this device, and waits for it.
  void use(const char* name, const Residence& residence);

  // Says that kernels will index this far into memory that is no argument, such as stored data.
  void span(std::size_t elements);

 protected:
  void add_waits(EventList waits);
  const std::vector<cl_event>& waits() const { return waits_; }
  // Whether the call may write over an input, and so cannot be started again.
  bool works_in_place() const { return in_place_; }
  // The furthest element that any kernel indexes.
  std::size_t reach() const { return reach_; }
  // Where the largest buffer ends, whatever part of it is used.
  std::size_t farthest_byte() const { return farthest_byte_; }

 private:
  struct Place {
    cl_mem root = nullptr;
    std::size_t origin = 0;
  };
  struct Claim {
    const char* name;
    cl_mem root;
    std::size_t begin, end;
    bool written;
  };

  template <class Value>
  Value buffer_info(cl_mem buffer, cl_mem_info name) const;
  Place place_of(cl_mem buffer) const;
  Range claim(const char* name, const View& view, std::size_t length, std::size_t element_bytes, bool read,
              bool written);
  void check_buffer(const char* name, cl_mem buffer) const;
  void check_access(const char* name, cl_mem buffer, bool read, bool written) const;
  void check_overlap(const Claim& claim) const;
  void add_wait(const std::string& name, cl_event event);

  cl_context context_;
  cl_device_id device_;
  std::vector<Claim> claims_;
  std::vector<cl_event> waits_;
  std::size_t reach_ = 0, farthest_byte_ = 0;
  bool in_place_ = false;
};

}  // namespace clprim::detail
