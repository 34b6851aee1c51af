// Progress of a step that may be long.
#pragma once

#include <chrono>
#include <iostream>
#include <string>
#include <utility>

namespace example {

// Says nothing about a quick step. A slow one gets a line now and then, and one when it ends.
class Progress {
 public:
  using Clock = std::chrono::steady_clock;

  Progress(std::string step, std::size_t total, std::ostream& log = std::cerr,
           Clock::duration interval = std::chrono::seconds(2))
      : step_(std::move(step)), total_(total), log_(log), interval_(interval) {}

  void reach(std::size_t done) {
    const Clock::time_point now = Clock::now();
    if (done >= total_ ? !announced_ : now - last_line_ < interval_) return;
    last_line_ = now;
    announced_ = done < total_;
    log_ << step_ << ": " << 100 * done / total_ << "% after "
         << std::chrono::duration_cast<std::chrono::seconds>(now - start_).count() << " s" << std::endl;
  }

 private:
  std::string step_;
  std::size_t total_;
  std::ostream& log_;
  Clock::duration interval_;
  Clock::time_point start_ = Clock::now(), last_line_ = start_;
  bool announced_ = false;
};

}  // namespace example
