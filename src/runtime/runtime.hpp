// What a workspace keeps between calls.
#pragma once

#include <string>
#include <string_view>

#include "runtime/command_list.hpp"
#include "runtime/device_facts.hpp"
#include "runtime/event_chain.hpp"
#include "runtime/program_cache.hpp"
#include "runtime/scratch.hpp"

namespace clprim::detail {

struct Runtime {
  // `choices` is the value of CLPRIM_KERNELS.
  Runtime(cl_command_queue queue, std::string_view choices)
      : context(
            Context::share(info<cl_context>(clGetCommandQueueInfo, queue, cl_command_queue_info{CL_QUEUE_CONTEXT}))),
        device(info<cl_device_id>(clGetCommandQueueInfo, queue, cl_command_queue_info{CL_QUEUE_DEVICE})),
        facts(read_device_facts(device, choices)),
        chain(queue),
        programs(context.get(), device),
        scratch(context.get()) {}

  Context context;
  cl_device_id device;
  DeviceFacts facts;
  EventChain chain;
  ProgramCache programs;
  Scratch scratch;
  CommandList commands;  // Kept for its capacity.
  std::string last_route;
};

}  // namespace clprim::detail
