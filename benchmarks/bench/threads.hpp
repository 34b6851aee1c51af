// Splits a loop over the host's cores.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <future>
#include <thread>
#include <vector>

namespace bench {

// One for each core, but no more than `useful` and at least one.
inline std::size_t thread_count(std::size_t useful) {
  static const std::size_t cores = std::thread::hardware_concurrency();
  return std::max<std::size_t>(1, std::min(useful, cores));
}

// Calls body(thread, first, end) for equal parts of [0, count), the first of them on this thread.
inline void on_threads(std::size_t count, std::size_t threads,
                       const std::function<void(std::size_t, std::size_t, std::size_t)>& body) {
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < threads; ++i) {
    others.push_back(std::async(std::launch::async, body, i, count * i / threads, count * (i + 1) / threads));
  }
  body(0, 0, count / threads);
  for (std::future<void>& other : others) other.get();
}

}  // namespace bench
