#include "runtime/command_list.hpp"

#include <utility>

namespace clprim::detail {
namespace {

template <class Place>
cl_mem buffer_of(const Place& place, const Scratch& scratch) {
  return place.pool == Pool::none ? place.buffer : scratch.buffer(place.pool);
}

}  // namespace

void CommandList::add_argument(const Range& range) {
  add_argument(Pointer{range});
  add_argument(range.argument_offset());
}

void CommandList::add_kernel(cl_kernel kernel, std::vector<Launch> launches, bool exceeds_promises) {
  const std::size_t first = std::exchange(taken_arguments_, arguments_.size());
  if (launches.empty()) return;
  commands_.push_back(
      {Kind::kernel, kernel, std::move(launches), first, taken_arguments_, {}, {}, 0, 0, exceeds_promises});
}

void CommandList::add_fill(const Range& range, std::size_t bytes, cl_uint pattern) {
  if (bytes != 0) commands_.push_back({Kind::fill, nullptr, {}, 0, 0, {}, range, bytes, pattern});
}

void CommandList::add_copy(const Range& from, const Range& to, std::size_t bytes) {
  if (bytes != 0) commands_.push_back({Kind::copy, nullptr, {}, 0, 0, from, to, bytes, 0});
}

void CommandList::clear() {
  arguments_.clear();
  scalars_.clear();
  commands_.clear();
  taken_arguments_ = 0;
}

void CommandList::set_arguments(const Command& command, const Scratch& scratch) const {
  cl_mem stand_in = nullptr;
  for (std::size_t i = command.first_argument; i < command.end_argument && !takes_null_buffers_ && stand_in == nullptr;
       ++i) {
    stand_in = buffer_of(arguments_[i], scratch);
  }
  for (std::size_t i = command.first_argument; i < command.end_argument; ++i) {
    const Argument& argument = arguments_[i];
    const auto index = static_cast<cl_uint>(i - command.first_argument);
    cl_mem buffer = buffer_of(argument, scratch);
    if (buffer == nullptr) buffer = stand_in;
    check(argument.size == 0 ? clSetKernelArg(command.kernel, index, sizeof(cl_mem), &buffer)
                             : clSetKernelArg(command.kernel, index, argument.size, &scalars_[argument.start]),
          "setting a kernel argument");
  }
}

void CommandList::describe(std::string& bytes) const {
  const auto append = [&](const auto& value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); };
  for (const Command& command : commands_) {
    append(command.kernel);
    append(command.bytes);
    for (const Launch& launch : command.launches) append(launch);
  }
  bytes += scalars_;
}

void CommandList::submit_launches(const Command& command, Submission& submission, bool last) const {
  for (const Launch& launch : command.launches) {
    try {
      submission.launch(command.kernel, launch, last && &launch == &command.launches.back());
    } catch (const Error& error) {
      if (!command.exceeds_promises || !means_cannot_run(error.status())) throw;
      throw LaunchRefused{error, command.kernel, &launch == commands_.front().launches.data()};
    }
  }
}

void CommandList::submit(Submission& submission, const Scratch& scratch) const {
  for (const Command& command : commands_) {
    const bool last = &command == &commands_.back();
    switch (command.kind) {
      case Kind::kernel:
        set_arguments(command, scratch);
        submit_launches(command, submission, last);
        break;
      case Kind::fill:
        submission.fill(buffer_of(command.to, scratch), command.to.byte_offset(), command.bytes, command.pattern, last);
        break;
      case Kind::copy:
        submission.copy(buffer_of(command.from, scratch), command.from.byte_offset(), buffer_of(command.to, scratch),
                        command.to.byte_offset(), command.bytes, last);
        break;
    }
  }
}

}  // namespace clprim::detail
