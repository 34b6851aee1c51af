// Keeps a workspace's commands in order, on in-order and out-of-order queues alike.
#pragma once

#include <vector>

#include "runtime/driver.hpp"
#include "runtime/launch_planner.hpp"

namespace clprim::detail {

class EventChain {
 public:
  explicit EventChain(cl_command_queue queue);

  cl_command_queue queue() const { return queue_.get(); }

  // If the last command has failed, forgets it and gives its status; otherwise CL_SUCCESS.
  cl_int take_failure();
  // Blocks until the last command has ended, and gives its status as take_failure does.
  cl_int wait();

 private:
  friend class Submission;

  Queue queue_;
  bool in_order_;
  Event last_;
  bool unmarked_ = false;  // Commands that have no event were enqueued after last_.
};

// The commands of one operation. The first waits for `waits` and the chain, and each for the one before.
// An event costs time, so on an in-order queue only the command marked `last` asks for one.
class Submission {
 public:
  Submission(EventChain& chain, std::vector<cl_event> waits) : chain_(chain), waits_(std::move(waits)) {}

  void launch(cl_kernel kernel, const Launch& launch, bool last);
  void fill(cl_mem buffer, std::size_t byte_offset, std::size_t bytes, cl_uint pattern, bool last);
  void copy(cl_mem from, std::size_t from_offset, cl_mem to, std::size_t to_offset, std::size_t bytes, bool last);

  // The operation's event. With no commands, one that honours the waits.
  Event finish();

 private:
  template <class Command>
  void enqueue(const char* what, bool last, Command command);

  EventChain& chain_;
  std::vector<cl_event> waits_;
  bool started_ = false;
};

}  // namespace clprim::detail
