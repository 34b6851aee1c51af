// Keeps a workspace's commands in order, on in-order and out-of-order queues alike.
#pragma once

#include <deque>
#include <vector>

#include "runtime/driver.hpp"
#include "runtime/launch_planner.hpp"

namespace clprim::detail {

class EventChain {
 public:
  explicit EventChain(cl_command_queue queue);

  cl_command_queue queue() const { return queue_.get(); }

  // If the last command or something that it waits for has failed, forgets it and gives its status; otherwise
  // CL_SUCCESS.
  cl_int take_failure();
  // Blocks until the last command has ended, and gives its status as take_failure does.
  cl_int wait();

 private:
  friend class Submission;

  // Forgets the waits and commands that have completed, and gives the status of the oldest wait left.
  cl_int settle_waits();

  Queue queue_;
  bool in_order_;
  Event last_;
  bool unmarked_ = false;  // Commands that have no event were enqueued after last_.

  // A caller's wait may yet fail. Most drivers then end only the commands that list it, and run the rest of an in-order
  // queue on garbage. So while a wait is open, each command lists the one before it. Their events are kept meanwhile,
  // since PoCL 3.1 aborts if it ends a command whose event has been released.
  std::deque<Event> open_waits_, behind_open_waits_;
};

// The commands of one operation. Each waits for the one before it, and for `waits` itself: Intel's CPU runtime passes a
// failure on by one step only.
// An event costs time, so on an in-order queue with no open wait only the command marked `last` asks for one.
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
